// The first page: the overview above the list of conversations.

const COLUMNS = [
  ["seq", "#"],
  [null, "Task"],
  ["stop_reason", "Stop reason"],
  ["turns", "Turns"],
  ["repairs", "Repairs"],
  ["tokens", "Tokens"],
  ["cost", "Cost"],
  ["score", "Score"],
  [null, "Mark"],
];
const NO_FILTER = Object.fromEntries(Object.keys(MATCHES).map((name) => [name, null]));

const stopBadge = (row) => badge(stopTone(row.stop_reason), row.stop_reason ?? "open");
const isOut = (row) => row.barred_by !== null || row.kept === false || (row.kept === null && row.filtered_by !== null);

// Why an export leaves it out, whatever its marks say.
function barrier({ barred_by: cause, is_replay: isFork, stop_reason: reason }) {
  if (reason === "error") return "It ended in an error. The same generate command tries it again.";
  if (cause === "stop_reason") return `It was stopped (${reason}). export --include-stopped takes its good turns.`;
  if (cause) return "Its first answer is flawed, so it has no turn to train on.";
  return isFork ? "It is a fork. export --include-forks takes it." : "";
}

function markBadge(row) {
  if (row.kept && barrier(row)) return badge("warn", { title: barrier(row) }, "✓ not exported");
  if (row.kept !== null) return row.kept ? badge("good", "✓ kept") : badge("bad", "✕ rejected");
  return row.filtered_by && badge("warn", { title: "Rejected by a check" }, `✕ ${row.filtered_by}`);
}

function listedRow({ id }, ...cells) {
  const onclick = ({ target }) => !target.closest("a") && getSelection().isCollapsed && go(address({ id }));
  return h("tr.row", { "data-id": id, "data-key": id, class: id === listing.selected && "selected", onclick }, cells);
}

const taskLink = ({ id, task }) => h("a", { href: address({ id }), dir: directionOf(cut(task, 300)) }, cut(task, 300));

function rowOf(row) {
  const roles = [row.roles.user, row.roles.assistant].filter(Boolean).join(" → ");
  const origin = row.parent && `${row.is_replay ? "fork of" : "mends"} ${shortId(row.parent)}`;
  const about = dotted(row.attempt > 1 && `attempt ${row.attempt}`, origin, roles);
  return listedRow(
    row,
    { class: isOut(row) && "out" },
    h("td.muted", whole(row.seq)),
    h("td.task", taskLink(row), h("span.muted", h("code", shortId(row.id)), about && ` · ${about}`)),
    h("td", stopBadge(row)),
    [whole(row.turns), row.repairs || "–", whole(row.tokens), dollars(row.cost), row.score ?? "–"].map((v) => h("td", v)),
    h("td", markBadge(row)),
  );
}

function heading([key, title]) {
  if (!key) return h("th", title);
  const isOn = (place.query.sort ?? "seq") === key;
  const isDown = isOn && place.query.descending;
  const onclick = () => refine({ sort: key, descending: isDown ? null : 1 });
  const order = isOn ? (isDown ? "descending" : "ascending") : null;
  return h("th", { "aria-sort": order }, h("button", { onclick }, title, isOn && (isDown ? " ↓" : " ↑")));
}

function filterChips() {
  const { stop, guard, score, group, rejected_by: check, min_turns: low, max_turns: high } = place.query;
  const chip = (text, change) => h("button.chip", { onclick: () => refine(change), title: "Remove" }, text, " ✕");
  return [
    stop && chip(`stop: ${stop}`, { stop: null }),
    check && chip(`rejected by: ${check}`, { rejected_by: null }),
    (low || high) && chip(`turns: ${low === high ? low : `${low ?? ""}–${high ?? ""}`}`, { min_turns: null, max_turns: null }),
    place.query.line && chip(lineName(place.query.line), { line: null }),
    guard && chip(`repair: ${guard}`, { guard: null }),
    group && chip(`group: ${group}`, { group: null }),
    score && chip(`score: ${score}`, { score: null }),
  ];
}

function pager() {
  const { page, pages, previous, next } = listing;
  const button = (by, label, sign, cursor) =>
    h("button", { onclick: () => turnPage(by), "aria-label": label, disabled: cursor ? null : "" }, sign);
  const count = h("span.muted", `${whole(page)} / ${whole(pages)}`);
  return pages > 1 && h("span.pager", button(-1, "Previous page", "‹", previous), count, button(1, "Next page", "›", next));
}

function onlyMenu() {
  const onchange = ({ target }) => {
    target.blur(); // Or the next key would choose another entry.
    refine({ only: target.value || null });
  };
  const options = Object.entries(ONLY).map(([value, [title]]) => h("option", { value }, title));
  const menu = h("select", { "aria-label": "Show only", onchange }, h("option", { value: "" }, "All conversations"), options);
  return withValue(menu, place.query.only ?? "");
}

function noRows() {
  if (!runsShown().some(({ begun }) => begun)) return empty("No conversation has begun", "They appear here as the run goes on.");
  return empty("Nothing matches", h("button", { onclick: () => refine(NO_FILTER) }, "Clear the search and the filters"));
}

function listCard(noun, headings, rows) {
  const asOf = listing.isSlow && isListBehind() && ` as of ${new Date(listing.readAt).toLocaleTimeString()}, being read again`;
  const arrivals = listing.arrived > 0 && h("button.arrivals.chip", { onclick: () => showArrivals() }, `Show ${whole(listing.arrived)} new`);
  return h(
    "section.listed.card.flush",
    h(".toolbar", onlyMenu(), filterChips(), arrivals, h("span.muted.total", counted(listing.total, noun), asOf), pager()),
    h(".scroll", rows.length ? h("table.list", h("thead", h("tr", headings)), h("tbody", rows)) : noRows()),
    h(".foot", pager()),
  );
}

function listPage() {
  const cap = `This copy holds the first ${source.held} of ${whole(run.begun)} conversations. The figures and charts are those of the whole run.`;
  return [
    source.held < run.begun && h("p.notice", cap),
    overviewOf(run, outcome),
    listCard("conversation", COLUMNS.map(heading), listing.rows.map(rowOf)),
  ];
}

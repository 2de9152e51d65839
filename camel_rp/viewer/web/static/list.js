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

// The page of the list that was last read. It also says which conversation is next.
const listing = { query: null, page: 1, pages: 1, total: 0, rows: [], selected: null };

async function readList(query) {
  const found = await source.list(query);
  if (String(new URLSearchParams(query)) === String(new URLSearchParams(place.query))) {
    Object.assign(listing, found, { query: String(new URLSearchParams(query)) });
  }
}

const badge = (tone, ...text) => h("span.badge", { class: tone }, text);
const stopBadge = (row) => badge(stopTone(row.stop_reason), row.stop_reason ?? "open");

function markBadge(row) {
  if (row.kept !== null) return row.kept ? badge("good", "✓ kept") : badge("bad", "✕ rejected");
  return row.filtered_by && badge("warn", { title: "Dropped by curation" }, `✕ ${row.filtered_by}`);
}

function rowOf(row) {
  const roles = [row.roles.user, row.roles.assistant].filter(Boolean).join(" → ");
  const href = address({ id: row.id });
  const isOut = row.kept === false || (row.kept === null && row.filtered_by);
  return h(
    "tr",
    { "data-id": row.id, class: [row.id === listing.selected && "selected", isOut && "out"] },
    { onclick: (event) => event.target.closest("a") || (location.hash = href) },
    h("td.muted", whole(row.seq)),
    h(
      "td.task",
      h("a", { href, dir: "auto" }, cut(row.task, 300)),
      h("span.muted", h("code", shortId(row.id)), row.parent && ` · fork of ${shortId(row.parent)}`, roles && ` · ${roles}`),
    ),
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
  const { stop, guard, score, min_turns: low, max_turns: high } = place.query;
  const chip = (text, change) => h("button.chip", { onclick: () => refine(change), title: "Remove" }, text, " ✕");
  return [
    stop && chip(`stop: ${stop}`, { stop: null }),
    (low || high) && chip(`turns: ${low === high ? low : `${low ?? ""}–${high ?? ""}`}`, { min_turns: null, max_turns: null }),
    guard && chip(`repair: ${guard}`, { guard: null }),
    score && chip(`score: ${score}`, { score: null }),
  ];
}

function turnPage(by) {
  const page = listing.page + by;
  if (page >= 1 && page <= listing.pages) refine({ page });
}

function pager() {
  const { page, pages } = listing;
  const button = (by, label, sign, isOff) =>
    h("button", { onclick: () => turnPage(by), "aria-label": label, disabled: isOff ? "" : null }, sign);
  return (
    pages > 1 &&
    h(
      "span.pager",
      button(-1, "Previous page", "‹", page === 1),
      h("span.muted", `${whole(page)} / ${whole(pages)}`),
      button(1, "Next page", "›", page === pages),
    )
  );
}

function table() {
  if (listing.rows.length) {
    return h("table.list", h("thead", h("tr", COLUMNS.map(heading))), h("tbody", listing.rows.map(rowOf)));
  }
  if (!run.begun) return empty("No conversation has begun", "They appear here as the run goes on.");
  return empty("Nothing matches", h("button", { onclick: () => refine(NO_FILTER) }, "Clear the search and the filters"));
}

// Made once, so that typing and an open menu survive a redraw.
const firstPage = (() => {
  let typing;
  const search = h("input", { id: "search", type: "search", maxlength: 500, "aria-label": "Search" });
  search.placeholder = "Search tasks and replies   /";
  const find = () => {
    clearTimeout(typing);
    const phrase = search.value.trim();
    if (phrase !== (place.query.search ?? "")) refine({ search: phrase || null });
  };
  search.addEventListener("change", find);
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => search.isConnected && find(), 250);
  });
  const only = h(
    "select",
    { "aria-label": "Show only", onchange: () => (only.blur(), refine({ only: only.value || null })) },
    h("option", { value: "" }, "All conversations"),
    Object.entries(ONLY).map(([value, [title]]) => h("option", { value }, title)),
  );
  const [top, tools, rows] = [h("div"), h(".tools"), h(".scroll")];
  const root = h("div", top, h("section.card.flush", h(".toolbar", search, only, tools), rows));
  return { root, top, tools, rows, search, only };
})();

function drawList() {
  const { top, tools, rows, search, only } = firstPage;
  if (!listing.rows.some((row) => row.id === listing.selected)) listing.selected = listing.rows[0]?.id;
  if (document.activeElement !== search) search.value = place.query.search ?? "";
  only.value = place.query.only ?? "";
  const isPart = source.held < run.begun;
  const cap = isPart && h("p.notice", `This copy holds the first ${whole(source.held)} of ${whole(run.begun)} conversations. The figures and charts are those of the whole run.`);
  top.replaceChildren(h("div", cap, overviewOf(run)));
  tools.replaceChildren(h(".spread", filterChips(), h("span.muted.total", counted(listing.total, "conversation")), pager()));
  rows.replaceChildren(table(), h(".foot", pager()));
  return firstPage.root;
}

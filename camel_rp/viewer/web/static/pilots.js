// Two runs side by side: their figures, their tasks, and the two conversations of one task.

const PILOTS = [["A", "a/"], ["B", "b/"]];

const runsShown = () => run.pilots ?? [run];
const runOf = ({ home }) => runsShown()[home === "b/" ? 1 : 0];

// Of a task's samples and attempts, the first that is kept or else the last.
function telling(rows) {
  const kept = rows.findIndex((row) => row.stop_reason && !isOut(row));
  return kept < 0 ? rows.length - 1 : kept;
}

function pilotFigures() {
  const figures = {
    Kept: ({ outcome, status }) => `${whole(outcome.kept)} of ${whole(status.done + status.failed)}`,
    "Cost per kept": ({ outcome }) => dollars(outcome.cost_per_kept),
    "Tokens per kept": ({ outcome }) => whole(outcome.tokens_per_kept && Math.round(outcome.tokens_per_kept)),
    Rejections: ({ outcome }) => outcome.rejections.map(({ label, count }) => `${label} ${whole(count)}`).join(", ") || "none",
  };
  const row = (name, cells) => h("tr", h("th", name), cells.map((cell) => h("td", cell)));
  const setting = (value) => plain(value === null ? "not set" : typeof value === "string" ? value : JSON.stringify(value));
  const names = PILOTS.map(([letter, home], side) => h("a", { href: home }, `${letter}: ${run.pilots[side].name}`));
  const differences = () => h("table.figures", run.differences.map(({ name, values }) => row(name, values.map(setting))));
  return h(
    "section.pilots.card",
    h("table.figures", row("", names), Object.entries(figures).map(([name, figure]) => row(name, run.pilots.map(figure)))),
    run.differences.length ? fold("differences", `They differ in ${counted(run.differences.length, "setting")}`, differences) : h("p.muted", "Their settings are the same."),
  );
}

function pilotCell(rows) {
  const row = rows[telling(rows)];
  if (!row) return h("td.pilot.muted", "not in this run");
  const about = dotted(counted(row.turns ?? 0, "turn"), row.score !== null && `score ${row.score}`, rows.length > 1 && `1 of ${rows.length}`);
  return h("td.pilot", stopBadge(row), markBadge(row), h("span.muted", about));
}

function pilotsPage() {
  const rows = listing.rows.map((row) => listedRow(row, h("td.task", taskLink(row)), row.sides.map(pilotCell)));
  return [pilotFigures(), listCard("task", ["Task", "A", "B"].map((title) => h("th", title)), rows)];
}

// In place of a tab, the address says which of each run's conversations is shown, as "0-2".
async function readTask({ id, tab = "" }) {
  const task = await source.task(id);
  const chosen = task.sides.map((rows, side) => (rows[tab.split("-")[side]] ? +tab.split("-")[side] : telling(rows)));
  const read = ([, home], side) => chosen[side] >= 0 && source.conversation(task.sides[side][chosen[side]].id, home);
  return { ...task, chosen, conversations: await Promise.all(PILOTS.map(read)) };
}

function taskPage({ id, task, sides, chosen, conversations }) {
  const side = ([letter, home], index) => {
    const [conversation, title] = [conversations[index], h("b", `${letter}: ${run.pilots[index].name}`)];
    if (!conversation) return { header: h(".spread", title, h("span.muted", "This run does not have the task.")) };
    const choice = (_, nth) =>
      h("a.choice", { href: address({ id, tab: chosen.with(index, nth).join("-") }), "aria-current": nth === chosen[index] }, nth + 1);
    const toMark = h("a.id", { href: home + address({ id: conversation.id, query: {} }), title: "Open it in its own run" }, shortId(conversation.id));
    const header = sideHeader(conversation, title, toMark, sides[index].length > 1 && sides[index].map(choice));
    return { header, conversation, parts: conversation.parts };
  };
  return h(".conversation", h(".heading", titleBar(""), taskTitle(task), h(".facts", wholeTask(task))), columns(PILOTS.map(side)));
}

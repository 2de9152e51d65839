// Two runs side by side: their figures, their tasks, and the two conversations of one task.

const PILOTS = [["A", "a/"], ["B", "b/"]];

const runsShown = () => run.pilots ?? [run];
const runOf = ({ home }) => runsShown()[home === "b/" ? 1 : 0];

// Of a task's samples and attempts, the first that is kept or else the last.
function telling(rows) {
  const kept = rows.findIndex((row) => row.stop_reason && !isOut(row));
  return kept < 0 ? rows.length - 1 : kept;
}

function figuresOfPilot({ outcome, status }) {
  return {
    Kept: `${whole(outcome.kept)} of ${whole(status.done + status.failed)}`,
    "Pass rate": outcome.pass_rate_in_words,
    "Cost per kept": dollars(outcome.cost_per_kept),
    "Tokens per kept": whole(outcome.tokens_per_kept && Math.round(outcome.tokens_per_kept)),
    Rejections: outcome.rejections.map(({ label, count }) => `${label} ${whole(count)}`).join(", ") || "none",
  };
}

function betterIn([letter], side) {
  const changes = run.better[side];
  const item = ({ id, task, a, b }) => h("li", h("a", { href: address({ id, tab: `${a}-${b}` }), dir: directionOf(cut(task, 150)) }, cut(task, 150)));
  return changes.length > 0 && fold(`better in ${letter}`, `Better in ${letter}: ${counted(changes.length, "task")}`, () => h("ul", changes.map(item)));
}

function conclusions() {
  const advice = h("p.muted", "To learn whose conversations are better, run ", h("code", "camel-rp compare A B --judge-model NAME"));
  const lines = [...run.conclusions, run.verdict].filter(Boolean).map((line) => h("p", line));
  return h("section.pilots.conclusions.card", lines, run.better ? PILOTS.map(betterIn) : !run.verdict && advice);
}

function pilotFigures() {
  const figures = run.pilots.map((pilot) => (run.better ? pilot.outcome.report.figures : figuresOfPilot(pilot)));
  const row = (name, cells) => h("tr", h("th", name), cells.map((cell) => h("td", cell)));
  const setting = (value) => plain(value === null ? "not set" : typeof value === "string" ? value : JSON.stringify(value));
  const names = PILOTS.map(([letter, home], side) => h("a", { href: home }, `${letter}: ${run.pilots[side].name}`));
  const differences = () => h("table.figures", run.differences.map(({ name, values }) => row(name, values.map(setting))));
  return h(
    "section.pilots.card",
    h("table.figures", row("", names), Object.keys(Object.assign({}, ...figures)).map((name) => row(name, figures.map((each) => each[name] ?? "–")))),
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
  return [conclusions(), pilotFigures(), listCard("task", ["Task", "A", "B"].map((title) => h("th", title)), rows)];
}

// In place of a tab, the address says which of each run's conversations is shown, by place as "0-2", or by id.
async function readTask({ id, tab = "" }) {
  const task = await source.task(id);
  const chosen = task.sides.map((rows, side) => {
    const named = rows.findIndex((row, nth) => [row.id, String(nth)].includes(tab.split("-")[side]));
    return named < 0 ? telling(rows) : named;
  });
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

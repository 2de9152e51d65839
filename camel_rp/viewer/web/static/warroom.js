// A lane for each agent and tool along time.

const SHORTEST_PAUSE = 5;
const DECISIONS = ["route", "pick"];

const isBorrowed = (step) => step.inherited || step.edited || step.superseded;

// A long pause, such as the days before a resume, is cut out and marked.
function timeline(steps) {
  const [spans, pauses] = [[], []];
  let [clock, previousEnd] = [0, null];
  const work = steps.map((step, position) => ({ step, position })).filter(({ step }) => !DECISIONS.includes(step.kind));
  for (const { step, position } of work.sort((a, b) => a.step.started - b.step.started)) {
    const idle = Math.max(0, step.started - (previousEnd ?? step.started));
    if (idle > SHORTEST_PAUSE) pauses.push({ at: clock, idle });
    else clock += idle;
    spans.push({ step, position, at: clock });
    clock += step.seconds;
    previousEnd = step.started + step.seconds;
  }
  return { spans, pauses, length: clock || 0.001 };
}

function ticks(length) {
  const power = 10 ** Math.floor(Math.log10(length / 6));
  const gap = Math.max(0.001, [1, 2, 5, 10].map((factor) => factor * power).find((size) => length / size <= 8));
  return Array.from({ length: Math.floor((0.96 * length) / gap) + 1 }, (_, index) => index * gap);
}

function warRoom(conversation) {
  const { spans, pauses, length } = timeline(conversation.steps);
  if (!spans.length) return empty("Nobody has worked yet", "Each call appears here once it is answered.");
  const detail = h(".picked", h("p.muted", "Choose a bar to see its step."));
  const at = (seconds) => ({ "--at": percent(seconds / length) });
  const block = ({ step, position, at: start }) =>
    h(
      "button.span",
      at(start),
      { "--size": percent(step.seconds / length), "data-pick": position },
      { class: [(step.fault || step.result?.error) && "faulty", isBorrowed(step) && "faint"] },
      { title: `Step ${step.number}: ${step.agent}, ${duration(step.seconds)}${step.fault && `, rejected: ${step.fault}`}` },
      {
        onclick({ currentTarget }) {
          room.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
          currentTarget.setAttribute("aria-pressed", true);
          detail.replaceChildren(stepCard(conversation, position));
        },
      },
      step.seconds / length > 0.025 && step.number,
    );
  const lane = (own) => {
    const [{ agent, kind }, busy] = [own[0].step, sum(own.map(({ step }) => step.seconds))];
    return h(
      ".lane",
      kind === "tool" ? { class: "of-tool" } : tint(agent),
      h(".who", h("b", { title: agent }, agent), h("span.muted", `${duration(busy)} · ${Math.round((100 * busy) / length)}%`)),
      h(".rail", ticks(length).map((tick) => h("i.rule", at(tick))), pauses.map((pause) => h("i.pause", at(pause.at))), own.map(block)),
    );
  };
  const lanes = Map.groupBy(spans, ({ step }) => `${step.kind === "tool"} ${step.agent}`);
  const room = h(
    ".card.war-room",
    h(".lane.axis", h(".who"), h(".rail", ticks(length).map((tick) => h("span", at(tick), tick ? duration(tick) : "0")))),
    [...lanes.values()].map(lane),
    h(
      ".legend",
      h("span", h("i.key.solid"), "at work, with the step's number"),
      h("span", h("i.key.faulty"), "rejected or failed"),
      spans.some(({ step }) => isBorrowed(step)) && h("span", h("i.key.solid.faint"), "from the parent, or set aside"),
      pauses.length > 0 && h("span", h("i.key.gap"), `${counted(pauses.length, "pause")} cut out, ${duration(sum(pauses.map((p) => p.idle)))} in all`),
    ),
  );
  return h("div", room, detail);
}

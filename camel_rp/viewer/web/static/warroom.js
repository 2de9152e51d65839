// A lane for each agent and tool along time.

const SHORTEST_PAUSE = 5;
const DECISIONS = ["route", "pick"];
// In pixels. The room is as wide as it takes for each bar to show its number, and scrolls.
const WIDTHS = { room: 600, inSight: 980, narrowest: 26, usual: 30, widestMean: 40, betweenTicks: 100 };

const isBorrowed = (step) => step.inherited || step.edited || step.superseded;

// A long pause, such as the days before a resume, is cut out and marked.
function timeline(steps) {
  const spans = [];
  let [clock, previousEnd] = [0, null];
  const work = steps.map((step, position) => ({ step, position })).filter(({ step }) => !DECISIONS.includes(step.kind));
  for (const { step, position } of work.sort((a, b) => a.step.started - b.step.started)) {
    const idle = Math.max(0, step.started - (previousEnd ?? step.started));
    const [gap, pause] = idle > SHORTEST_PAUSE ? [0, idle] : [idle, 0];
    spans.push({ step, position, gap, pause, at: clock + gap });
    clock += gap + step.seconds;
    previousEnd = step.started + step.seconds;
  }
  return { spans, length: clock };
}

// Gives each span its `x` and `width`, and returns the room's.
function spreadOut(spans, length) {
  const times = spans.map(({ step }) => step.seconds).filter(Boolean).sort((a, b) => a - b);
  const forTheUsual = Math.min(WIDTHS.usual / times[times.length >> 1], (WIDTHS.widestMean * spans.length) / length);
  const scale = length >= 0.001 ? Math.max(WIDTHS.room / length, forTheUsual || 0) : 0;
  let x = 0;
  for (const span of spans) {
    span.x = x + span.gap * scale;
    span.width = Math.max(WIDTHS.narrowest, span.step.seconds * scale);
    x = span.x + span.width;
  }
  return x;
}

// Short bars are widened, so time is told where a bar begins.
function ticksAt(spans, width) {
  const ticks = [];
  for (const span of spans) if (!ticks.length || span.x - ticks.at(-1).x >= WIDTHS.betweenTicks) ticks.push(span);
  return ticks.filter(({ x }) => width - x > WIDTHS.betweenTicks / 2);
}

function warRoomLegend(spans, isTimed, width) {
  const pauses = spans.map(({ pause }) => pause).filter(Boolean);
  return h(
    ".legend",
    h("span", h("i.key.solid"), isTimed ? "at work, with the step's number; the shortest are widened" : "steps in order: they came with no times"),
    h("span", h("i.key.faulty"), "rejected or failed"),
    spans.some(({ step }) => isBorrowed(step)) && h("span", h("i.key.solid.faint"), "from the parent, edited or set aside"),
    pauses.length > 0 && h("span", h("i.key.gap"), `${counted(pauses.length, "pause")} cut out, ${duration(sum(pauses))} in all`),
    width > WIDTHS.inSight && h("span.end", `${counted(spans.length, "step")}: scroll sideways for more`),
  );
}

function warRoom(conversation) {
  const { spans, length } = timeline(conversation.steps);
  if (!spans.length) return empty("Nobody has worked yet", "Each call appears here once it is answered.");
  const [width, isTimed] = [spreadOut(spans, length), length >= 0.001];
  const ticks = isTimed ? ticksAt(spans, width) : [];
  const at = ({ x }) => ({ "--at": percent(x / width) });
  const pick = (position) => {
    view.picked = position;
    redraw();
  };
  const block = ({ step, position, ...span }) =>
    h(
      "button.span",
      at(span),
      { "--size": percent(span.width / width), "data-key": position, "aria-pressed": position === view.picked },
      { class: [(step.fault || step.result?.error) && "faulty", isBorrowed(step) && "faint"], onclick: () => pick(position) },
      { title: `Step ${step.number}: ${step.agent}, ${step.edited ? "edited" : duration(step.seconds)}${step.fault && `, rejected: ${step.fault}`}` },
      step.number,
    );
  const lane = (own) => {
    const [{ agent, kind }, busy] = [own[0].step, sum(own.map(({ step }) => step.seconds))];
    const load = busy ? `${duration(busy)} · ${Math.round((100 * busy) / length)}%` : counted(own.length, "step");
    return h(
      ".lane",
      kind === "tool" ? { class: "of-tool" } : tint(agent),
      h(".who", h("b", { title: agent }, agent), h("span.muted", load)),
      h(".rail", ticks.map((tick) => h("i.rule", at(tick))), spans.map((span) => span.pause > 0 && h("i.pause", at(span))), own.map(block)),
    );
  };
  const axis = h(".lane.axis", h(".who"), h(".rail", ticks.map((tick) => h("span", at(tick), tick.at ? duration(tick.at) : "0"))));
  const lanes = [...Map.groupBy(spans, ({ step }) => `${step.kind === "tool"} ${step.agent}`).values()].map(lane);
  return [
    h(".war-room.card", h(".scroll", h(".lanes", { "--width": `${width}px` }, isTimed && axis, lanes)), warRoomLegend(spans, isTimed, width)),
    h(".picked", conversation.steps[view.picked] ? stepCard(conversation, view.picked) : h("p.muted", "Choose a bar to see its step.")),
  ];
}

// A lane for each agent and tool along time.

// In seconds.
const [SHORTEST_PAUSE, ROUNDING] = [5, 0.001];
const DECISIONS = ["route", "pick"];
// In pixels. The room is as wide as it takes for each bar to show its number, and scrolls.
const WIDTHS = { room: 600, inSight: 980, narrowest: 26, usual: 30, widestMean: 40, betweenTicks: 100 };

const isBorrowed = (step) => step.inherited || step.edited || step.superseded;

// The moments at which steps begin and end, in order. A step ends a little early, since clocks round.
function edgesOf(spans) {
  const edges = spans.flatMap((span) => {
    const { started, seconds } = span.step;
    const isInstant = seconds <= 2 * ROUNDING;
    return [
      { span, time: started, rank: isInstant ? 0 : 1, begins: true },
      { span, time: isInstant ? started : started + seconds - ROUNDING, rank: 0 },
    ];
  });
  return edges.sort((a, b) => a.time - b.time || a.rank - b.rank);
}

// Steps that ran together overlap. A long pause, such as the days before a resume, is cut out and marked.
function timeline(steps) {
  const edges = edgesOf(steps.map((step, position) => ({ step, position })).filter(({ step }) => !DECISIONS.includes(step.kind)));
  let [clock, atWork, previous] = [0, 0, edges[0]?.time];
  for (const edge of edges) {
    const passed = edge.time - previous;
    const pause = !atWork && passed > SHORTEST_PAUSE ? passed : 0;
    edge.passed = passed - pause;
    clock += edge.passed;
    if (edge.begins) Object.assign(edge.span, { at: clock, pause });
    atWork += edge.begins ? 1 : -1;
    previous = edge.time;
  }
  return { edges, spans: edges.filter(({ begins }) => begins).map(({ span }) => span), length: clock };
}

// Gives each span its `x` and `width`, and returns the room's.
function spreadOut({ edges, spans, length }) {
  const times = spans.map(({ step }) => step.seconds).filter(Boolean).sort((a, b) => a - b);
  const forTheUsual = Math.min(WIDTHS.usual / times[times.length >> 1], (WIDTHS.widestMean * spans.length) / length);
  const scale = length >= 0.001 ? Math.max(WIDTHS.room / length, forTheUsual || 0) : 0;
  let x = 0;
  for (const { span, passed, begins } of edges) {
    x += passed * scale;
    if (begins) span.x = x;
    else x = Math.max(x, span.x + WIDTHS.narrowest);
    span.width = x - span.x;
  }
  return x;
}

// Gives each span of a lane the first `row` that is free, and returns how many it takes.
function stack(spans) {
  const ends = [];
  for (const span of spans) {
    span.row = [...ends, 0].findIndex((end) => end <= span.x + 0.5);
    ends[span.row] = span.x + span.width;
  }
  return ends.length;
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
  const line = timeline(conversation.steps);
  const { spans, length } = line;
  if (!spans.length) return empty("Nobody has worked yet", "Each call appears here once it is answered.");
  const [width, isTimed] = [spreadOut(line), length >= 0.001];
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
      { "--size": percent(span.width / width), "--row": span.row, "data-key": position, "aria-pressed": position === view.picked },
      { class: [(step.fault || step.result?.error) && "faulty", isBorrowed(step) && "faint"], onclick: () => pick(position) },
      { title: `Step ${step.number}: ${step.agent}, ${step.edited ? "edited" : duration(step.seconds)}${step.fault && `, rejected: ${step.fault}`}` },
      step.number,
    );
  const lane = (own) => {
    const [{ agent, kind }, busy] = [own[0].step, sum(own.map(({ step }) => step.seconds))];
    const rows = stack(own);
    const share = rows > 1 ? `${rows} at once` : `${Math.min(Math.round((100 * busy) / length), 100)}%`;
    const load = busy && isTimed ? dotted(duration(busy), share) : counted(own.length, "step");
    return h(
      ".lane",
      kind === "tool" ? { class: "of-tool" } : tint(agent),
      { "--rows": rows },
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

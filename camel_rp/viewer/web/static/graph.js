// Agents stand in a row: routes to the right arch above it, routes back below it, and tools lie at the bottom.

const NODE = { width: 150, height: 52, gap: 215, toolHeight: 32, toolGap: 175 };
const MOST_DRAWN = { agents: 16, tools: 24 };
const ROUTE_NAMES = { turn: "next speaker", handoff: "handoff", tool: "tool call" };

const rise = (reach) => 12 + 46 * Math.max(1, Math.min(reach, 3)) + 18 * Math.max(0, reach - 3);

function layOut({ agents, routes }) {
  const shown = agents.slice(0, MOST_DRAWN.agents);
  const order = new Map(shown.map(({ name }, index) => [name, index]));
  const uses = routes.filter((route) => route.kind === "tool" && order.has(route.from));
  const tools = [...Map.groupBy(uses, (route) => route.to)].slice(0, MOST_DRAWN.tools);
  const centre = ([, its]) => sum(its.map((route) => order.get(route.from))) / its.length;
  tools.sort((a, b) => centre(a) - centre(b));
  const arcs = routes
    .filter((route) => route.kind !== "tool" && order.has(route.from) && order.has(route.to))
    .map((route) => {
      const reach = order.get(route.to) - order.get(route.from);
      const hasTwin = route.kind === "turn" && routes.some((r) => r.kind === "handoff" && r.from === route.from && r.to === route.to);
      return { route, side: reach < 0 ? 1 : -1, height: rise(Math.abs(reach) + (hasTwin ? 1 : 0)), spread: hasTwin ? 14 : 0, reach };
    });
  const room = (side) => largest(arcs.filter((arc) => arc.side === side).map((arc) => 0.75 * arc.height)) + NODE.height / 2 + 22;
  const width = Math.max(shown.length * NODE.gap, tools.length * NODE.toolGap);
  const [row, toolRow] = [room(-1), room(-1) + room(1) + 90];
  const xOf = (name) => (width * (order.get(name) + 0.5)) / shown.length;
  return { shown, tools, arcs, width, row, toolRow, xOf, height: tools.length ? toolRow + 30 : row + room(1) };
}

function edge(route, most, d, [x, y], head) {
  const label = route.count ? brief(route.count) : "0";
  return svg(
    "g.edge",
    { class: [`by-${route.kind}`, !route.count && "untaken"], "--weight": 1.3 + (3 * route.count) / (most || 1) },
    svg("title", `${route.from} → ${route.to}: ${ROUTE_NAMES[route.kind]}, ${counted(route.count, "time")}`),
    svg("path", { d }),
    svg("polygon", { points: "0,0 -11,-5.5 -11,5.5", transform: `translate(${head.x} ${head.y}) rotate(${head.angle})` }),
    svg("rect", { x: x - 8 - 4 * label.length, y: y - 10, width: 16 + 8 * label.length, height: 20, rx: 10 }),
    svg("text", { x, y }, label),
  );
}

function arcOf({ route, side, height, spread, reach }, { xOf, row }, most) {
  const inset = (Math.sign(reach) || 1) * (Math.max(18, 62 - 16 * Math.abs(reach)) - spread);
  const [from, to] = [xOf(route.from) + inset, xOf(route.to) - inset];
  const [y, top] = [row + (side * NODE.height) / 2, row + side * (NODE.height / 2 + height)];
  const d = `M${from} ${y} C${from} ${top} ${to} ${top} ${to} ${y + side * 9}`;
  return edge(route, most, d, [(from + to) / 2, y + side * (0.75 * height + 1)], { x: to, y, angle: -90 * side });
}

function toolOf([name, uses], index, { tools, width, row, toolRow, xOf }, most) {
  const x = (width * (index + 0.5)) / tools.length;
  const [start, end] = [row + NODE.height / 2, toolRow - NODE.toolHeight / 2];
  const bend = end - 104;
  const edges = uses.map((route, nth) => {
    const [from, to] = [xOf(route.from), x + 40 * (nth - (uses.length - 1) / 2)];
    const d = `M${from} ${start} V${bend} C${from} ${bend + 50} ${to} ${bend + 10} ${to} ${end - 42} V${end - 9}`;
    return edge(route, most, d, [to, end - 27], { x: to, y: end, angle: 90 });
  });
  const box = { x: x - 80, y: end, width: 160, height: NODE.toolHeight, rx: 6 };
  const isUnused = uses.every((route) => !route.count);
  return [edges, svg("g.node.of-tool", { class: isUnused && "untaken" }, svg("title", name), svg("rect", box), svg("text", { x, y: toolRow }, cut(name, 20)))];
}

function agentOf({ name, calls }, { xOf, row }) {
  const x = xOf(name);
  return svg(
    "g.node",
    tint(name),
    svg("title", name),
    svg("rect", { x: x - NODE.width / 2, y: row - NODE.height / 2, width: NODE.width, height: NODE.height, rx: 14 }),
    svg("text.name", { x, y: calls ? row - 8 : row }, cut(name, 17)),
    svg("text.calls", { x, y: row + 11 }, calls ? counted(calls, "call") : ""),
  );
}

function routeTable(routes) {
  const row = (route) =>
    h("tr", h("td", route.from), h("td", route.to), h("td.muted", ROUTE_NAMES[route.kind]), h("td", route.count ? whole(route.count) : badge("warn", "never taken")));
  const titles = ["From", "To", "Route", "Times"].map((title) => h("th", title));
  return h(".card.flush.scroll", h("table.routes", h("thead", h("tr", titles)), h("tbody", routes.toSorted((a, b) => b.count - a.count).map(row))));
}

function graphView(graph) {
  const { agents, routes, offstage } = graph;
  if (!agents.length) return empty("No routes yet", "They appear once one agent has followed another or called a tool.");
  const plan = layOut(graph);
  const most = largest(routes.map((route) => route.count));
  const picture = svg(
    "svg.graph",
    { viewBox: `0 0 ${plan.width} ${plan.height}`, "--width": `${plan.width}px`, role: "img", "aria-label": "Agents, tools and routes" },
    plan.tools.map((tool, index) => toolOf(tool, index, plan, most)),
    plan.arcs.map((arc) => arcOf(arc, plan, most)),
    plan.shown.map((agent) => agentOf(agent, plan)),
  );
  const kinds = Object.entries(ROUTE_NAMES).filter(([kind]) => routes.some((route) => route.kind === kind));
  const legend = h(
    ".legend",
    kinds.map(([kind, name]) => h("span", h("i.line", { class: `by-${kind}` }), name)),
    routes.some((route) => !route.count) && h("span", h("i.line.untaken"), "declared, never taken"),
    (agents.length > MOST_DRAWN.agents || plan.tools.length === MOST_DRAWN.tools) && h("span", "Too many to draw: the table has them all"),
    offstage.length > 0 && h("span.end", `Also called: ${offstage.map(({ name, calls }) => `${name} (${whole(calls)})`).join(", ")}`),
  );
  return h(".stack", h(".card", h(".scroll", picture), legend), routes.length > 0 && routeTable(routes));
}

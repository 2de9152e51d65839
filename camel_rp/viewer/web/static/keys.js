// The keyboard.

function switchPlainText() {
  remember("plain", !recall("plain"));
  redraw();
  toast(recall("plain") ? "Plain text: every character as it was said" : "Formatted text");
}

const KEYS = [
  ["Next and previous conversation", { j: () => move(1), k: () => move(-1) }],
  ["Open it, and go back", { Enter: openSelected, Escape: leave }],
  ["Keep, reject, take the last mark back", { y: () => mark(true), x: () => mark(false), u: takeBack }],
  ["Previous and next page", { "[": () => turnPage(-1), "]": () => turnPage(1) }],
  ["Chat, war room, graph, side by side", Object.fromEntries(TABS.map((_, at) => [at + 1, () => openTab(at)]))],
  ["Plain or formatted text", { p: switchPlainText }],
  ["Search", { "/": focusSearch }],
  ["These keys", { "?": () => byId("keys").showModal() }],
];
const ACTIONS = new Map(KEYS.flatMap(([, actions]) => Object.entries(actions)));

function onKeyInField(event) {
  const { key, target } = event;
  const isSearch = target === byId("search");
  if (key !== "Escape" && !(key === "Enter" && isSearch)) return;
  event.preventDefault();
  if (isSearch && (key === "Enter" || typed !== null)) findNow();
  target.blur();
}

function onKey(event) {
  const { key, target } = event;
  // On many keyboards `[` and `]` take AltGr, which counts as Ctrl and Alt.
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.isComposing || byId("keys").open) return;
  if (target.matches("input, select, textarea")) return onKeyInField(event);
  if (!ACTIONS.has(key) || (key === "Enter" && target.matches("a, button, summary"))) return;
  event.preventDefault();
  if (event.repeat && (queue.waiting > 0 || !"jk".includes(key))) return;
  if ("jk[]".includes(key)) target.blur();
  ACTIONS.get(key)();
}

function keyTable() {
  const row = ([what, actions]) => h("tr", h("td", Object.keys(actions).map((key) => h("kbd", key))), h("td", what));
  return h("div", h("h2", "Keys"), h("table", KEYS.map(row)));
}

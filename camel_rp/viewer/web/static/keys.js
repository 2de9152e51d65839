// Moving through conversations and marking them, by key or by button.

// Actions wait for each other, so that quick keys each reach the conversation that they were meant for.
let lastAction = Promise.resolve();
const inTurn = (action) => (...given) => (lastAction = lastAction.then(() => lastShow).then(reporting(() => action(...given))));

async function neighbour(by) {
  const current = place.id ? opened?.id : listing.selected;
  if (listing.query !== String(new URLSearchParams(place.query))) await readList(place.query);
  const at = listing.rows.findIndex((row) => row.id === current);
  const beside = at < 0 ? listing.rows[0] : listing.rows[at + by];
  if (beside) return [beside, listing.page];
  // Marks may have taken rows out of the filter, and moved later ones up to this page.
  const seen = new Set(listing.rows.map((row) => row.id));
  for (const page of by > 0 ? [listing.page, listing.page + 1] : [listing.page - 1].filter(Boolean)) {
    const found = await source.list({ ...place.query, page });
    const row = found.page === page && found.rows.filter(({ id }) => !seen.has(id)).at(by > 0 ? 0 : -1);
    if (row) {
      Object.assign(listing, found);
      return [row, page];
    }
  }
  return [];
}

const move = inTurn(async (by) => {
  const [row, page] = await neighbour(by);
  if (!row) return toast(by > 0 ? "That was the last one." : "This is the first one.");
  const query = changed(place.query, { page: page > 1 ? page : null });
  Object.assign(listing, { selected: row.id, query: String(new URLSearchParams(query)) });
  await go(address({ id: place.id && row.id, tab: place.tab, query }), { replace: !place.id, keepList: true });
  document.querySelector("tr.selected")?.scrollIntoView({ block: "nearest" });
});

const mark = inTurn(async (keep) => {
  const id = place.id ? opened?.id : listing.selected;
  if (!id) return;
  const row = listing.rows.find((one) => one.id === id);
  if (!(place.id ? opened : row).stop_reason) return toast("A conversation can be marked once it has ended.");
  await source.mark(id, keep);
  if (row) row.kept = keep;
  toast(keep === null ? "Mark taken back" : keep ? "Kept" : "Rejected: exports leave it out");
  await show({ keepList: true, keepFolds: true });
});

const openSelected = inTurn(() => !place.id && listing.selected && go(address({ id: listing.selected })));
const openTab = inTurn((index) => place.id && go(address({ id: place.id, tab: TABS[index][0] })));
const leaf = inTurn((by) => !place.id && turnPage(by));
const leave = inTurn(() => go(address({ id: null })));

const KEYS = [
  ["Next and previous conversation", { j: () => move(1), k: () => move(-1) }],
  ["Open it, and go back", { Enter: openSelected, Escape: leave }],
  ["Keep, reject, take the mark back", { y: () => mark(true), x: () => mark(false), u: () => mark(null) }],
  ["Previous and next page", { "[": () => leaf(-1), "]": () => leaf(1) }],
  ["Chat, war room, graph, side by side", Object.fromEntries(TABS.map((_, at) => [at + 1, () => openTab(at)]))],
  ["Search", { "/": () => leave().then(() => firstPage.search.focus()) }],
  ["These keys", { "?": () => byId("keys").showModal() }],
];
const ACTIONS = new Map(KEYS.flatMap(([, actions]) => Object.entries(actions)));

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("keys").open) return;
  if (target.matches("input, select")) {
    if (target.matches("input") && (key === "Enter" || key === "Escape")) target.blur();
    return;
  }
  if (!ACTIONS.has(key) || (key === "Enter" && target.matches("a, button, summary"))) return;
  if (place.isGraph && !["Escape", "/", "?"].includes(key)) return;
  event.preventDefault();
  if (key === "j" || key === "k") target.blur();
  ACTIONS.get(key)();
}

function keyTable() {
  const row = ([what, actions]) => h("tr", h("td", Object.keys(actions).map((key) => h("kbd", key))), h("td", what));
  return h("div", h("h2", "Keys"), h("table", KEYS.map(row)));
}

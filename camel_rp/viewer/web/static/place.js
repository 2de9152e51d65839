// One's place. The address says what is shown: #/?filters, #/graph?filters, or #/c/ID/TAB?filters.
// The rest, such as scroll and open folds, is remembered for each address, and outlasts a reload.

const MOST_REMEMBERED = 200;

const searchOf = (query) => String(new URLSearchParams(Object.entries(query).sort()));
const changed = (query, change) => Object.fromEntries(Object.entries({ ...query, ...change }).filter(([, value]) => value !== null));

function readPlace() {
  const [, path, search] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const [kind, id, tab] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  return { isGraph: kind === "graph" && !ofPilots, id: kind === "c" && id ? id : null, tab, query };
}

function address({ id, isGraph, tab = "chat", query = place.query }) {
  const search = searchOf(query);
  return `#/${isGraph ? "graph" : id ? `c/${id}/${tab}` : ""}${search && `?${search}`}`;
}

const memory = new Map(JSON.parse(sessionStorage.getItem(location.pathname)));
const recall = (name) => memory.get(name);

function remember(name, value) {
  memory.delete(name);
  memory.set(name, value);
  const places = [...memory.keys()].filter((each) => each.startsWith("#"));
  for (const old of places.slice(0, -MOST_REMEMBERED)) memory.delete(old);
  sessionStorage.setItem(location.pathname, JSON.stringify([...memory]));
}

// What is on screen. While another address is loading, it is still the old one.
let place = readPlace();
let view = viewAt(place);

function viewAt(wanted) {
  const { folds = [], ...rest } = recall(address(wanted)) ?? {};
  return { top: 0, left: 0, picked: null, edits: {}, ...rest, folds: new Set(folds) };
}

function noteFolds() {
  for (const details of document.querySelectorAll("main details")) view.folds[details.open ? "add" : "delete"](details.dataset.key);
}

const sideScroller = () => document.querySelector("main .scroll");

function saveView() {
  noteFolds();
  remember(address(place), { ...view, folds: [...view.folds], top: scrollY, left: sideScroller()?.scrollLeft });
}

function restoreScroll() {
  scrollTo(0, view.top);
  sideScroller()?.scrollTo(view.left, 0);
}

const pathTo = (element) => (element.parentElement ? [...pathTo(element.parentElement), [...element.parentElement.children].indexOf(element)] : []);
const saveFocus = () => remember("focus", { at: address(place), path: pathTo(document.activeElement) });

function restoreFocus() {
  const { at, path } = recall("focus") ?? {};
  if (at !== address(place) || document.activeElement !== document.body) return;
  path.reduce((element, index) => element?.children[index], document.documentElement)?.focus({ preventScroll: true });
}

// The address says what is shown: #/?filters, #/graph, or #/c/ID/TAB?filters.

const POLL_MILLISECONDS = 2000;

let place, run, opened;
let lastShow = Promise.resolve();

function readPlace() {
  const [, path, search] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const [kind, id, tab] = path.split("/");
  return { isGraph: kind === "graph", id: kind === "c" && id ? id : null, tab, query: Object.fromEntries(new URLSearchParams(search)) };
}

function address({ id, tab = "chat", query = place.query }) {
  const search = String(new URLSearchParams(query));
  return `#/${id ? `c/${id}/${tab}` : ""}${search && `?${search}`}`;
}

const changed = (query, change) => Object.fromEntries(Object.entries({ ...query, ...change }).filter(([, value]) => value !== null));

function go(hash, { replace = false, ...options } = {}) {
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  return show(options);
}

const refine = (change) => go(address({ id: null, query: changed(place.query, { page: null, ...change }) }), { replace: "search" in change });

function drawTop() {
  const { name, flow, status } = run;
  const isOver = status.done + status.failed >= Math.max(status.total, run.begun);
  const state = copy ? badge("plain-tone", "a copy") : status.running ? badge("live", h("i.pulse"), "running") : badge(isOver ? "good" : "warn", isOver ? "finished" : "paused");
  document.title = `${name} · camel-rp`;
  byId("run-name").textContent = name;
  byId("run-state").replaceChildren(h("span.muted", flow), state);
  byId("to-list").href = address({ id: null });
  setAttribute(byId("to-list"), "aria-current", place.isGraph ? "false" : "page");
  setAttribute(byId("to-graph"), "aria-current", place.isGraph ? "page" : "false");
}

// A click is lost if its element is replaced between press and release.
async function released() {
  while (document.querySelector("main :active")) await new Promise((resume) => setTimeout(resume, 20));
}

// Null if the address changed meanwhile, or if a poll found nothing new.
async function pageFor(wanted, { keepList, isPoll }) {
  if (wanted.id) {
    const [conversation] = await Promise.all([source.conversation(wanted.id), run ?? readRun()]);
    await released();
    if (wanted !== place || (isPoll && JSON.stringify(conversation) === JSON.stringify(opened))) return null;
    [opened, listing.selected] = [conversation, conversation.id];
    return conversationPage(conversation, wanted.tab);
  }
  await Promise.all([run ?? readRun(), wanted.isGraph || keepList || readList(wanted.query)]);
  await released();
  if (wanted !== place) return null;
  if (!wanted.isGraph) return drawList();
  return h("div", h("h1", "Routes in this run"), h("p.muted", "Counted over the conversations that have ended."), graphView(run.graph));
}

async function readRun() {
  run = await source.overview();
  for (const agent of [...run.graph.agents, ...run.graph.offstage]) tint(agent.name);
  return run;
}

// Folds fill as they open, so the ones inside them are found a moment later.
function reopen(root, folds, picked) {
  if (picked) root.querySelector(`[data-pick="${picked}"]`)?.click();
  for (const details of root.querySelectorAll("details[data-fold]:not([open])")) {
    if (!folds.has(details.dataset.fold)) continue;
    details.open = true;
    details.addEventListener("toggle", () => setTimeout(() => reopen(details, folds)), { once: true });
  }
}

async function draw(options) {
  const [before, view] = [place, byId("view")];
  const wanted = (place = readPlace());
  if (!options.isPoll) view.setAttribute("aria-busy", true);
  const content = await pageFor(wanted, options).catch((error) => {
    if (!(error instanceof Trouble)) throw error;
    opened = null;
    return empty("This cannot be shown", error.message, " ", h("a", { href: "#/" }, "Back to all conversations"));
  });
  if (wanted !== place) return;
  view.setAttribute("aria-busy", false);
  if (run) drawTop();
  if (!content || content.isConnected) return;
  const folds = new Set([...view.querySelectorAll("details[open]")].map((details) => details.dataset.fold));
  const picked = view.querySelector("[data-pick][aria-pressed]")?.dataset.pick;
  view.replaceChildren(content);
  if (options.keepFolds) reopen(view, folds, picked);
  else if (before?.id && !wanted.id) view.querySelector("tr.selected")?.scrollIntoView({ block: "nearest" });
  else scrollTo(0, 0);
}

const show = (options = {}) => (lastShow = draw(options));

async function poll() {
  try {
    await lastShow;
    const before = JSON.stringify(run);
    const isNew = JSON.stringify(await readRun()) !== before;
    // A search reads the whole run, so it is not repeated unasked.
    const refresh = () => show({ isPoll: true, keepFolds: true, keepList: "search" in place.query });
    if (isNew && getSelection().isCollapsed) await inTurn(refresh)();
    else drawTop();
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    byId("run-state").replaceChildren(badge("bad", { title: error.message }, "no connection"));
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(sessionStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches ? "dark" : "light"));
byId("theme").addEventListener("click", () => {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  sessionStorage.setItem("theme", document.documentElement.dataset.theme);
});
byId("keys").append(keyTable());
byId("keys").addEventListener("click", () => byId("keys").close());
byId("show-keys").addEventListener("click", () => byId("keys").showModal());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => show());
show();
if (!copy) setTimeout(poll, POLL_MILLISECONDS);

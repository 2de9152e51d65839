// Reading what an address names, and drawing it.

let run = null;
let outcome = null;
// The open conversation or, of two pilots, the open task.
let opened = null;
// Why the address cannot be shown, and why the server's latest state is not known.
let [failure, silence] = [null, null];
let [loading, loadedAddress] = [null, null];

const selectedRow = () => document.querySelector("tr.selected");
const showsList = () => !place.id && !place.isGraph && !failure && listing !== null;

function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return byId("top").offsetHeight < (top + bottom) / 2 && (top + bottom) / 2 < innerHeight;
}

const revealSelection = () => selectedRow()?.scrollIntoView({ block: "nearest" });

function stateBadge() {
  const statuses = runsShown().map(({ status }) => status);
  const lacking = (each) => (each.outcome ?? outcome).target - (each.outcome ?? outcome).kept;
  const isMet = (each) => (each.outcome ?? outcome).target && lacking(each) <= 0;
  const hasEnded = ({ status: { done, failed, total }, begun }) => done + failed >= Math.max(total, begun);
  if (copy) return badge("plain-tone", "a copy");
  if (statuses.some(({ running }) => running)) return badge("live", h("i.pulse"), "running");
  if (statuses.some(({ batches }) => batches.length)) return badge("warn", "waiting for batches");
  if (!ofPilots && !outcome) return badge("plain-tone", "counting");
  const unmet = runsShown().filter((each) => !isMet(each));
  if (!unmet.every(hasEnded)) return badge("warn", "paused");
  if (unmet.some((each) => lacking(each) > 0)) return badge("warn", "short of its target");
  return unmet.some(({ status }) => status.failed) ? badge("warn", "finished with errors") : badge("good", "finished");
}

function drawTop() {
  const state = silence ? [badge("bad", { title: silence.message }, "no connection")] : run ? [h("span.muted", run.flow), stateBadge()] : [];
  patchChildren(byId("run-state"), state);
  const name = run ? runsShown().map((each) => each.name).join(" and ") : "camel-rp";
  document.title = `${name} · camel-rp`;
  patchChildren(byId("run-name"), [new Text(name)]);
  byId("to-list").href = address({ id: null });
  // Each of two runs has a page of its own, which leads back to where one left the two.
  if (ofPilots) sessionStorage.setItem("both", location.hash);
  byId("to-both")?.setAttribute("href", `../${sessionStorage.getItem("both") ?? ""}`);
  byId("to-graph").href = address({ isGraph: true });
  setAttribute(byId("to-list"), "aria-current", place.isGraph ? "false" : "page");
  setAttribute(byId("to-graph"), "aria-current", place.isGraph ? "page" : "false");
  setAttribute(byId("plain"), "aria-pressed", Boolean(recall("plain")));
  drawSearch();
}

function content() {
  if (failure) return empty("This cannot be shown", failure.message, " ", h("a", { href: "#/" }, "Back to all conversations"));
  if (place.id) return ofPilots ? taskPage(opened) : conversationPage(opened, place.tab);
  if (!place.isGraph) return ofPilots ? pilotsPage() : listPage();
  return [h("h1", "Routes in this run"), h("p.muted", "Counted over the conversations that have ended."), graphView(run.graph)];
}

function draw() {
  drawTop();
  if (loadedAddress === null) return;
  const key = failure ? "failure" : address({ ...place, query: {} });
  patchChildren(byId("view"), [h("div", { "data-key": key }, content())]);
}

// Of the same place. The rows stay put when the overview above them changes its height.
function redraw() {
  noteFolds();
  const row = [...document.querySelectorAll("tr.row")].find(isInSight);
  const isBeingRead = row && (scrollY > 0 || listing.marks > 0 || document.querySelector(".listed:hover"));
  const top = isBeingRead ? row.getBoundingClientRect().top : null;
  draw();
  if (top !== null && row.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
}

async function readRun() {
  run = await source.overview();
  for (const { graph } of runsShown()) for (const agent of [...graph.agents, ...graph.offstage]) tint(agent.name);
}

// `list` is the page of the list, if that is being read already.
async function read(wanted, list) {
  const readList = () => (wanted.id || wanted.isGraph ? null : resumedListing(wanted.query));
  const reading = [wanted.id && (ofPilots ? readTask : readConversation)(wanted), list ?? readList(), run ?? readRun()];
  const [conversation, page] = await Promise.all(reading);
  return { conversation, page };
}

function adopt({ conversation = null, page = null, trouble = null }) {
  [opened, listing, failure] = [conversation, page ?? listing, trouble];
  if (!trouble && isListing(place.query)) select(rowWith(opened?.id) ? opened.id : listing.selected);
}

function arrive(wanted, found, { keepsScroll, hash }) {
  const [before, isFirst] = [place, loadedAddress === null];
  if (!isFirst && !failure) saveView();
  [place, view, loadedAddress] = [wanted, viewAt(wanted), hash];
  adopt(found);
  draw();
  if (!keepsScroll) restoreScroll();
  if (!wanted.id && (before.id || (!keepsScroll && listing?.arrived))) revealSelection();
  if (isFirst) restoreFocus();
}

// Of several addresses that are asked for in a row, only the last is drawn.
function show({ list, keepsScroll } = {}) {
  const wanted = readPlace();
  const mine = { address: location.hash };
  mine.done = read(wanted, list)
    .catch((error) => ({ trouble: asTrouble(error) }))
    .then((found) => loading === mine && arrive(wanted, found, { keepsScroll, hash: mine.address }))
    .finally(() => {
      if (loading === mine) loading = null;
      byId("view").setAttribute("aria-busy", loading !== null);
    });
  loading = mine;
  byId("view").setAttribute("aria-busy", true);
  return mine.done;
}

function go(hash, { replace = false, ...options } = {}) {
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  return show(options);
}

// Once the screen shows what the address says. A link changes the address a moment before it tells of that.
async function settled() {
  if ((loading?.address ?? loadedAddress) !== location.hash) show();
  while (loading) await loading.done;
}

// Starting the page, and keeping it up to date.

const POLL_MILLISECONDS = { shortest: 2_000, longest: 10_000 };

// What is slow to read, such as a search of a large run, is read less often.
async function keepReading(poll, longest = POLL_MILLISECONDS.longest) {
  const { shortest } = POLL_MILLISECONDS;
  for (let pause = shortest; ; ) {
    await new Promise((resume) => setTimeout(resume, pause));
    const began = performance.now();
    await poll().catch(asTrouble);
    pause = Math.min(Math.max(shortest, 2 * (performance.now() - began)), longest);
  }
}

async function pollRun() {
  const before = JSON.stringify([run, silence?.message]);
  silence = await readRun().then(() => null, asTrouble);
  if (JSON.stringify([run, silence?.message]) !== before) redraw();
}

async function pollOutcome() {
  // Under a target, the badge at the top of every page depends on it.
  if (ofPilots || (outcome && !outcome.target && !showsList())) return;
  outcome = await source.outcome();
  if (showsList()) redraw();
  else drawTop();
}

async function pollPlace() {
  const isUpToDate = showsList() && listing.isSlow && !isListBehind();
  if (loading || queue.waiting || isUpToDate) return;
  const [wanted, asked] = [place, queue.asked];
  const found = await read(wanted);
  // An answer from before a key or a click would undo it on screen.
  if (loading || place !== wanted || queue.asked !== asked) return;
  if (opened && JSON.stringify(found.conversation) === JSON.stringify(opened)) return;
  const hadFailed = failure !== null;
  adopt(found);
  redraw();
  if (hadFailed) restoreScroll();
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
byId("plain").addEventListener("click", switchPlainText);
byId("search").addEventListener("input", onTyping);
byId("keys").append(keyTable());
byId("keys").addEventListener("click", () => byId("keys").close());
byId("show-keys").addEventListener("click", () => byId("keys").showModal());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  forgetTyping();
  settled();
});
addEventListener("pagehide", () => {
  if (loadedAddress === null || failure) return;
  saveView();
  saveFocus();
});
history.scrollRestoration = "manual";
show();
pollOutcome().catch(asTrouble);
if (!copy) {
  keepReading(pollRun, POLL_MILLISECONDS[ofPilots ? "longest" : "shortest"]);
  keepReading(pollOutcome);
  keepReading(pollPlace);
}

// Moving through conversations and marking them, by key or by button.

const MOST_UNDONE = 500;

// Actions wait for each other, so that quick keys each reach the conversation that they were meant for.
const queue = { last: Promise.resolve(), waiting: 0, asked: 0, droppedUpTo: 0 };

function inTurn(action) {
  return (...given) => {
    const number = ++queue.asked;
    const perform = async () => {
      try {
        await settled();
        if (number > queue.droppedUpTo) await action(...given);
      } catch (error) {
        // The keys that were typed ahead counted on this one.
        queue.droppedUpTo = queue.asked;
        if (error instanceof Trouble) toast(error.message);
        else reportError(error);
      } finally {
        queue.waiting -= 1;
      }
    };
    queue.waiting += 1;
    queue.last = queue.last.then(perform);
    return queue.last;
  };
}

// The conversation or the row that keys act on.
const current = () => (place.id ? opened : showsList() ? rowWith(listing.selected) : null);

// A list that is asked for anew begins at its first row, whatever was selected in it before.
const showListed = (query, options) => go(address({ query }), { list: readListing(query), ...options });

const refine = inTurn((change) => showListed(changed(paged(place.query), change), { keepsScroll: true }));

const showArrivals = inTurn(async () => {
  await showListed(place.query, { keepsScroll: true });
  revealSelection();
});

const turnPage = inTurn(async (by) => {
  const cursor = showsList() && (by > 0 ? listing.next : listing.previous);
  if (!cursor) return;
  await showListed(paged(place.query, cursor), { keepsScroll: true });
  revealSelection();
});

const move = inTurn(async (by) => {
  if (!current()) return;
  const from = location.hash;
  const { row, list } = await neighbour(current().id, by);
  if (location.hash !== from) return;
  if (!row) return toast(by > 0 ? `That was the last one.${listing?.arrived ? " More have arrived above it." : ""}` : "This is the first one.");
  list.selected = row.id;
  const tab = ofPilots ? undefined : place.tab;
  await go(address({ id: place.id && row.id, tab, query: list.query }), { list, replace: !place.id, keepsScroll: !place.id });
  revealSelection();
});

const openSelected = inTurn(() => showsList() && current() && go(address({ id: current().id })));
const openTab = inTurn((index) => opened && !ofPilots && go(address({ id: opened.id, tab: TABS[index][0] })));
const leave = inTurn(() => !showsList() && go(address({ id: null })));

const showTurn = inTurn(async (turn, side) => {
  if (!side && !document.querySelector(".conversation > .chat .turn")) await go(address({ id: opened.id }));
  const [answer, request] = [".bad-turn", ""].map((kind) => (side ?? document).querySelector(`.turn${kind}[data-turn="${turn}"]`));
  (answer ?? request)?.scrollIntoView({ block: "center" });
});

const nameOf = ({ seq, id, task }) => `#${seq} ${shortId(id)} “${cut(task, 60)}”`;
const markWord = (keep) => (keep === null ? "unmarked" : keep ? "kept" : "rejected");

// Returns the mark that it had.
async function storeMark(id, keep) {
  const { before } = await source.mark(id, keep);
  for (const each of [opened, rowWith(id)]) if (each?.id === id) each.kept = keep;
  if (rowWith(id)) listing.marks += 1;
  return before;
}

// Another run may be served at this address later, with the same ids.
const marksMade = () => recall(`marks in ${run.folder}`);
const setMarksMade = (marks) => remember(`marks in ${run.folder}`, marks.slice(-MOST_UNDONE));

function canMark() {
  if (ofPilots && current()) toast("To mark a conversation, open it in its own run: click its id.");
  return !ofPilots && !failure && !place.isGraph;
}

const isCurrentInSight = () => Boolean(place.id) || isInSight(selectedRow());

// A button names its conversation, and does nothing once another is open.
const mark = inTurn(async (keep, meant = current()?.id) => {
  const target = current();
  if (!canMark() || !target || target.id !== meant) return;
  if (!isCurrentInSight()) {
    revealSelection();
    return toast(`Nothing was marked: ${nameOf(target)} was off screen. Press the key again.`);
  }
  // It may have ended since it was drawn.
  if (!(target.stop_reason ?? (await source.conversation(target.id)).stop_reason)) {
    return toast(`${nameOf(target)} can be marked once it has ended.`);
  }
  const { seq, id, task } = target;
  const before = await storeMark(id, keep);
  if (before !== keep) setMarksMade([...(marksMade() ?? []), { seq, id, task: cut(task, 60), before, at: place }]);
  redraw();
  if (keep && barrier(target)) return toast(`Marked ${nameOf(target)}, but an export leaves it out. ${barrier(target)}`);
  toast(`${keep === null ? "Mark taken off" : keep ? "Kept" : "Rejected"} ${nameOf(target)}`);
});

async function returnTo({ id, at }) {
  if (showsList() && rowWith(id)) select(id);
  else if (opened?.id !== id) {
    const list = isListing(at.query) && rowWith(id) ? listing : await readListing(at.query, { selected: id });
    list.selected = id;
    await go(address(at), { list });
  }
  redraw();
  revealSelection();
}

// Until a mark is made in this tab, the last one known is that of the conversation on screen.
function earlierMark() {
  const target = current();
  return target && target.kept !== null && isCurrentInSight() ? { ...target, before: null, at: place } : null;
}

const takeBack = inTurn(async () => {
  if (!canMark()) return;
  const last = marksMade() ? marksMade().at(-1) : earlierMark();
  if (!last) return toast("There is no mark to take back.");
  await storeMark(last.id, last.before);
  if (marksMade()) setMarksMade(marksMade().slice(0, -1));
  await returnTo(last);
  toast(`Mark taken back: ${nameOf(last)} is ${markWord(last.before)} again`);
});

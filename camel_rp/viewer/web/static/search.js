// The search box. It stands in the top bar, so that `/` reaches it at once and no letter after it is taken for a key.

const TYPING_MILLISECONDS = 250;

// What is in the box, for as long as the address has not caught up with it.
let [typed, typingTimer] = [null, null];

function drawSearch() {
  const [box, phrase] = [byId("search"), place.query.search ?? ""];
  if (typed === null && box.value.trim() !== phrase) box.value = phrase;
}

const find = inTurn(async (text) => {
  if (text !== typed) return;
  const [phrase, earlier] = [text.trim(), place.query.search ?? ""];
  if (phrase !== earlier || (phrase && !showsList())) {
    // A search is one entry in the history however it is typed, so Back leads to the list as it was before.
    const replace = Boolean(phrase && earlier) && showsList();
    await showListed(changed(paged(place.query), { search: phrase || null }), { replace, keepsScroll: showsList() });
    revealSelection();
  }
  if (text === typed) typed = null;
});

function findNow() {
  clearTimeout(typingTimer);
  typed = byId("search").value;
  find(typed);
}

function onTyping() {
  clearTimeout(typingTimer);
  typed = byId("search").value;
  typingTimer = setTimeout(findNow, TYPING_MILLISECONDS);
}

function forgetTyping() {
  clearTimeout(typingTimer);
  typed = null;
}

function focusSearch() {
  byId("search").focus();
  byId("search").select();
}

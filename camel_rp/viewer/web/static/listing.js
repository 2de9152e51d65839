// The page of the list that one is working through, also while a conversation of it is open.
// The selection is an id, never a position. The rows stay where they are until the list is asked for anew.

let listing = null;

// A list that is slow to read is read again only once this has changed.
const runState = () => JSON.stringify([run, outcome, listing?.marks]);
const isListBehind = () => listing.ofRun !== runState();

const paged = (query, cursor) => ({ ...changed(query, { page: null, after: null }), ...cursor });
const isListing = (query) => listing !== null && searchOf(listing.query) === searchOf(query);
const rowWith = (id, list = listing) => list?.rows.find((row) => row.id === id);

// With the `selected` id and the `rows` of an earlier reading, if it goes on from one.
async function readListing(query, { selected, rows = [], marks = 0 } = {}) {
  const [readAt, ofRun] = [Date.now(), runState()];
  const found = await source.list(changed(query, { hold: selected ?? null, shown: rows.map(({ id }) => id).join() || null }));
  const list = { ...found, query, marks, readAt, ofRun, isSlow: Date.now() - readAt > 1000 };
  return { ...list, selected: (rowWith(selected, list) ?? list.rows[0])?.id };
}

const resumedListing = (query) => readListing(query, isListing(query) ? listing : recall(`${address({ query })} selection`));

async function listingAround(id, query) {
  const list = await readListing(paged(query, { around: id }), { selected: id });
  return { ...list, query: paged(query, list.here) };
}

function select(id) {
  listing.selected = id;
  remember(`${address({ query: listing.query })} selection`, { selected: id });
}

// The row before or after this one, with the page that holds it. Nothing, at an end of the list.
async function neighbour(id, by) {
  const beside = (list) => list.rows[list.rows.findIndex((row) => row.id === id) + by];
  const cursorOf = (list) => (by > 0 ? list.next : list.previous);
  let list = isListing(place.query) && rowWith(id) ? listing : await listingAround(id, place.query);
  // In a live run the list may have grown since it was read.
  if (!beside(list) && !cursorOf(list) && list === listing) list = await readListing(list.query, list);
  if (!beside(list) && by < 0 && list.arrived) list = await listingAround(id, place.query);
  if (beside(list)) return { row: beside(list), list };
  if (!cursorOf(list)) return {};
  const other = await readListing(paged(list.query, cursorOf(list)));
  const unseen = other.rows.filter((row) => !rowWith(row.id, list));
  const overlap = other.rows.findIndex((row) => rowWith(row.id, list));
  return { row: by > 0 ? unseen[0] : other.rows.at(Math.max(overlap, 0) - 1), list: other };
}

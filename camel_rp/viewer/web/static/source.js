// Where the data comes from: the server, or the page itself when it was written with --html.

class Trouble extends Error {}

// The overview is always quick, so it tells a viewer that hangs from a search that takes long.
const PATIENCE = { overview: 5_000, other: 60_000 };

async function ask(path, { patience = PATIENCE.other, ...options } = {}) {
  let response, body;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(patience) });
    body = await response.json();
  } catch {
    throw new Trouble("The viewer does not answer. Start camel-rp view again.");
  }
  if (!response.ok) throw new Trouble(body.error);
  return body;
}

// For `catch`: any other error is a fault of this page.
function asTrouble(error) {
  if (!(error instanceof Trouble)) throw error;
  return error;
}

// `home` is where the run is served: "", or "a/" or "b/" for one of two. Both runs may have the same id.
const pathOf = (id, home = "") => `${home}api/conversations/${encodeURIComponent(id)}`;
const atHome = (conversation, home = "") => ({ ...conversation, home, key: home + conversation.id });

const served = {
  overview: () => ask("api/overview", { patience: PATIENCE.overview }),
  outcome: () => ask("api/outcome"),
  list: (query) => ask(`api/conversations?${new URLSearchParams(query)}`),
  conversation: async (id, home) => atHome(await ask(pathOf(id, home)), home),
  requests: ({ id, home }) => ask(`${pathOf(id, home)}/requests`),
  mark: (id, keep) => ask(`${pathOf(id)}/mark`, { method: "PUT", body: JSON.stringify({ keep }) }),
};

const servedPilots = {
  ...served,
  overview: () => ask("api/pilots"),
  list: (query) => ask(`api/tasks?${new URLSearchParams(query)}`),
  task: (id) => ask(`api/tasks/${encodeURIComponent(id)}`),
};

const ONLY = {
  unmarked: ["Not yet marked", (row) => row.kept === null && row.stop_reason !== null],
  kept: ["Kept by hand", (row) => row.kept === true],
  rejected: ["Rejected by hand", (row) => row.kept === false],
  filtered: ["Rejected by a check", (row) => row.filtered_by !== null],
  forks: ["Forks", (row) => row.parent !== ""],
  open: ["Still open", (row) => row.stop_reason === null],
};

const textsOf = (row) => [row.id, row.task, ...Object.values(row.roles), ...row.steps.map((s) => s.reply?.text ?? s.text)];

const MATCHES = {
  search: (row, phrase) => textsOf(row).some((text) => text.toLowerCase().includes(phrase.toLowerCase())),
  stop: (row, reason) => row.stop_reason === reason,
  min_turns: (row, turns) => row.turns !== null && row.turns >= +turns,
  max_turns: (row, turns) => row.turns !== null && row.turns <= +turns,
  guard: (row, guard) => row.guards.includes(guard),
  score: (row, score) => row.score !== null && Math.floor(row.score) === +score,
  rejected_by: (row, check) => copy.causes.some(([seq, cause]) => seq === row.seq && cause === check),
  line: (row, line) => copy.lines[line]?.includes(row.id),
  group: (row, group) => row.verdicts.some(({ name, reason }) => name === "group" && reason === group),
  only: (row, name) => ONLY[name]?.[1](row),
};

function listOf(run, query) {
  const filters = Object.entries(MATCHES).filter(([name]) => name in query);
  const rows = run.conversations.filter((row) => row.id === query.around || filters.every(([name, matches]) => matches(row, query[name])));
  const [key, sign, size] = [query.sort ?? "seq", query.descending ? -1 : 1, run.page_size];
  rows.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * ((a[key] > b[key]) - (a[key] < b[key])));
  const pages = Math.max(1, Math.ceil(rows.length / size));
  const around = 1 + Math.floor(rows.findIndex((row) => row.id === query.around) / size);
  const page = around || Math.min(+query.page || 1, pages);
  const [previous, here, next] = [page - 1, page, page + 1].map((n) => (n < 1 || n > pages ? null : n > 1 ? { page: n } : {}));
  return { total: rows.length, page, pages, previous, here, next, rows: rows.slice((page - 1) * size, page * size) };
}

function embedded(run) {
  return {
    held: run.conversations.length,
    overview: async () => run.overview,
    outcome: async () => run.outcome,
    list: async (query) => listOf(run, query),
    requests: async ({ id }) => run.requests[id],
    async conversation(id) {
      const found = run.conversations.find((conversation) => conversation.id.startsWith(id));
      if (!found) throw new Trouble(`This copy does not hold conversation ${id}. Open the run with camel-rp view.`);
      return atHome(found);
    },
    async mark() {
      throw new Trouble("This page is a copy. Keep and reject in camel-rp view.");
    },
  };
}

const copy = JSON.parse(byId("run").textContent);
const ofPilots = "pilots" in document.body.dataset;
const source = copy ? embedded(copy) : ofPilots ? servedPilots : served;

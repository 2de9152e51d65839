// Where the data comes from: the server, or the page itself when it was written with --html.

class Trouble extends Error {}

async function ask(path, options) {
  let response, body;
  try {
    response = await fetch(`api/${path}`, options);
    body = await response.json();
  } catch {
    throw new Trouble("The viewer does not answer. Start camel-rp view again.");
  }
  if (!response.ok) throw new Trouble(body.error);
  return body;
}

const pathOf = (id) => `conversations/${encodeURIComponent(id)}`;

const served = {
  overview: () => ask("overview"),
  list: (query) => ask(`conversations?${new URLSearchParams(query)}`),
  conversation: (id) => ask(pathOf(id)),
  requests: (id) => ask(`${pathOf(id)}/requests`),
  mark: (id, keep) => ask(`${pathOf(id)}/mark`, { method: "PUT", body: JSON.stringify({ keep }) }),
};

const ONLY = {
  unmarked: ["Not yet marked", (row) => row.kept === null && row.stop_reason !== null],
  kept: ["Kept by hand", (row) => row.kept === true],
  rejected: ["Rejected by hand", (row) => row.kept === false],
  filtered: ["Dropped by curation", (row) => row.filtered_by !== null],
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
  only: (row, name) => ONLY[name]?.[1](row),
};

function listOf(run, query) {
  const filters = Object.entries(MATCHES).filter(([name]) => name in query);
  const rows = run.conversations.filter((row) => filters.every(([name, matches]) => matches(row, query[name])));
  const [key, sign] = [query.sort ?? "seq", query.descending ? -1 : 1];
  rows.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * ((a[key] > b[key]) - (a[key] < b[key])));
  const pages = Math.max(1, Math.ceil(rows.length / run.page_size));
  const page = Math.min(+query.page || 1, pages);
  return { total: rows.length, page, pages, rows: rows.slice((page - 1) * run.page_size, page * run.page_size) };
}

function embedded(run) {
  return {
    held: run.conversations.length,
    overview: async () => run.overview,
    list: async (query) => listOf(run, query),
    requests: async (id) => run.requests[id],
    async conversation(id) {
      const found = run.conversations.find((conversation) => conversation.id.startsWith(id));
      if (!found) throw new Trouble(`This copy does not hold conversation ${id}. Open the run with camel-rp view.`);
      return found;
    },
    async mark() {
      throw new Trouble("This page is a copy. Keep and reject in camel-rp view.");
    },
  };
}

const copy = JSON.parse(byId("run").textContent);
const source = copy ? embedded(copy) : served;

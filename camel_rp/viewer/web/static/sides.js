// Two conversations side by side, with matching turns on one row.

// Each turn has three stages: what prepares it, the request, and the answer.
function stagesOf(conversation, parts) {
  let reached = 0;
  return Map.groupBy(parts, (part) => {
    const main = conversation.steps[part.main];
    const stage = part.kind === "note" ? 0 : part.kind === "done" || main?.role === "user" ? 1 : main ? 2 : 0;
    reached = Math.max(reached, 3 * part.turn + stage);
    return reached;
  });
}

// A side has a `header` and, unless it is missing, a `conversation` with the `parts` to show.
function columns(sides) {
  const staged = sides.map(({ conversation, parts = [] }) => stagesOf(conversation, parts));
  const firstRows = new Map();
  let row = 2;
  for (const stage of [...new Set(staged.flatMap((stages) => [...stages.keys()]))].sort((a, b) => a - b)) {
    firstRows.set(stage, row);
    row += largest(staged.map((stages) => stages.get(stage)?.length ?? 0));
  }
  const onRow = (element, number) => filled(element, [], [{ "--row": number }]);
  const column = ({ header, conversation }, index) =>
    h(
      "section.side.card",
      h("header", header),
      [...staged[index]].map(([stage, parts]) => parts.map((part, nth) => onRow(turnOf(conversation, part), firstRows.get(stage) + nth))),
      conversation && onRow(ending(conversation), row),
    );
  return h(".sides", { "--rows": row }, sides.map(column));
}

// Step numbers alone do not tell: within a critic's turn, a fork shares the candidates and may keep another.
function commonParts(parent, fork) {
  const said = (conversation) => conversation.parts.filter((part) => part.main !== null);
  const wordsOf = (conversation, part) => {
    const telling = stepsOf(conversation, part).filter((step) => step.role || step === conversation.steps[part.main]);
    return JSON.stringify([part.kind, telling.map(({ number, text }) => [number, text])]);
  };
  const [ofParent, ofFork] = [said(parent), said(fork)];
  const isCommon = (part, index) =>
    index < ofParent.length &&
    stepsOf(fork, part).every((step) => step.number <= fork.shared) &&
    wordsOf(fork, part) === wordsOf(parent, ofParent[index]);
  const count = [...ofFork.map(isCommon), false].indexOf(false);
  return [ofParent.slice(0, count), ofFork.slice(0, count)];
}

function sideHeader(conversation, ...title) {
  return [h(".spread", title, h("span.muted.end", figuresOf(conversation))), verdictList(conversation)];
}

function sideBySide(parent, fork) {
  const [ofParent, ofFork] = commonParts(parent, fork);
  const titles = fork.is_replay ? ["Original", "Fork"] : ["Replaced attempt", fork.parent ? "Mended" : "Next attempt"];
  const side = (conversation, title, common) => ({
    header: sideHeader(conversation, h("b", title), link(conversation.id)),
    conversation,
    parts: conversation.parts.filter((part) => !common.includes(part)),
  });
  return h(
    ".compare",
    ofFork.length > 0 && h(".chat", fold("common", "What they have in common", () => turnsOf(fork, ofFork), { class: "common" })),
    h(".parting", h("span", fork.shared ? `They part after step ${fork.shared}` : "They part at the start")),
    columns([side(parent, titles[0], ofParent), side(fork, titles[1], ofFork)]),
  );
}

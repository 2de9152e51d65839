// The transcript as bubbles, and a fork beside its parent.

const LONG_TEXT = 3000;
const NOTE_TITLES = new Map([["specified_task", "Specified task"], ["plan", "Plan"], ["final_answer", "Final answer"]]);

function prose(step) {
  const body = h(".prose", { dir: "auto" });
  // The only HTML that the page takes in. The server makes it from Markdown, with raw HTML escaped.
  body.innerHTML = step.html;
  if (step.text.length <= LONG_TEXT) return body;
  const more = h("details.more", { "data-fold": `text-${step.number}` }, h("summary", h("span", "Show all"), h("span", "Show less")));
  return h(".long", body, more);
}

function toolLine({ agent, request, result, text }) {
  if (result.handoff && agent.startsWith("transfer_to_")) return h(".handoff", "Hands over to ", h("b", tint(result.handoff), result.handoff));
  return h(
    ".tool",
    { class: result.error && "failed" },
    h("code", h("b", agent), `(${cut(request.arguments, 200)})`),
    h("code.muted", `→ ${cut(text, 300)}`),
    result.handoff && h(".handoff", "Hands over to ", h("b", tint(result.handoff), result.handoff)),
  );
}

function inside(conversation, part, steps) {
  const pick = steps.find((step) => step.kind === "pick")?.result;
  const faults = steps.filter((step) => step.fault).map((step) => step.fault);
  const seconds = sum(steps.map((step) => step.seconds));
  const summary = [
    h("span", part.main === null ? counted(steps.length, "step") : `Step ${conversation.steps[part.main].number}`),
    seconds >= 0.001 && h("span", `· ${duration(seconds)}`),
    faults.length > 0 && badge("warn", `${faults.length} rejected: ${[...new Set(faults)].join(", ")}`),
    pick?.rejected && badge("violet", `best of ${pick.rejected.length + 1}`),
  ];
  const cards = () => part.steps.map((position) => stepCard(conversation, position, pick));
  return fold(summary, cards, { class: "inside", "data-fold": `${conversation.id}-${part.steps[0]}` });
}

function asideTitle(conversation, part, main) {
  if (part.kind === "note") return NOTE_TITLES.get(main.note) ?? main.note;
  if (part.kind === "done") return `${main.agent} declared the task done`;
  if (part.kind === "effect") return `Ran ${main.agent}`;
  if (part.kind === "superseded") return "Set aside when the conversation was reopened";
  return conversation.stop_reason ? "Not in the transcript" : "Not yet in the transcript";
}

function turnOf(conversation, part) {
  const steps = part.steps.map((position) => conversation.steps[position]);
  const main = conversation.steps[part.main];
  const details = inside(conversation, part, steps);
  if (part.kind !== "message") {
    const title = h("span.label", asideTitle(conversation, part, main));
    return h("article.aside", { class: part.kind }, title, main?.html && prose(main), details);
  }
  const role = Object.hasOwn(conversation.roles, main.agent) && conversation.roles[main.agent];
  const route = steps.findLast((step) => step.kind === "route")?.result?.by;
  return h(
    "article.turn",
    tint(main.agent),
    { class: main.role === "user" && "asking" },
    h("span.avatar", { "aria-hidden": true }, [...(role || main.agent)][0]?.toUpperCase()),
    h(
      ".said",
      h(
        "header",
        h("b", role || main.agent),
        h("span.muted", role ? main.agent : route && `picked: ${route}`),
        steps.some((step) => step.edited) && badge("violet", "edited"),
        conversation.unrecorded.includes(main.number) && badge("plain-tone", "not in the record"),
      ),
      h(".bubble", main.html && prose(main), steps.filter((step) => step.role === "tool" && step !== main).map(toolLine)),
      details,
    ),
  );
}

function ending(conversation) {
  if (!conversation.stop_reason) {
    return h(".ending", stopBadge(conversation), run.status.running ? "It has not ended yet." : "It goes on when its command is run again.");
  }
  return h(".ending", "Ended with", stopBadge(conversation), conversation.error && plain(conversation.error));
}

const turnsOf = (conversation, parts) => parts.map((part) => turnOf(conversation, part));

function chatView(conversation) {
  const { parts } = conversation;
  return h(".chat", parts.length ? turnsOf(conversation, parts) : empty("Nothing has been said"), ending(conversation));
}

function sideBySide(parent, fork) {
  const isShared = (conversation) => (part) =>
    part.steps.every((position) => {
      const step = conversation.steps[position];
      return step.number <= fork.shared || (part.main !== null && position !== part.main && !step.role);
    });
  const shared = fork.parts.filter(isShared(fork)).filter((part) => part.main !== null);
  const column = (title, conversation) =>
    h(
      "section.card.side",
      h("header", h("b", title), link(conversation.id), h("span.muted.end", figuresOf(conversation))),
      turnsOf(conversation, conversation.parts.filter((part) => !isShared(conversation)(part))),
      ending(conversation),
    );
  const common = () => turnsOf(fork, shared);
  return h(
    ".compare",
    shared.length > 0 && h(".chat", fold("What they have in common", common, { class: "common", "data-fold": "common" })),
    h(".parting", h("span", fork.shared ? `They part after step ${fork.shared}` : "They part at the start")),
    h(".sides", column("Original", parent), column("Fork", fork)),
  );
}

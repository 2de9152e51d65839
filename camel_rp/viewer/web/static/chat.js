// The transcript as bubbles.

const NOTE_TITLES = new Map([["specified_task", "Specified task"], ["plan", "Plan"], ["final_answer", "Final answer"]]);

const callLine = (name, given) => h("code.call", h("b", name), `(${given})`);

function toolLine(conversation, step) {
  const { agent, request, result, text } = step;
  const handoff = result.handoff && h(".handoff", "Hands over to ", h("b", tint(result.handoff), result.handoff));
  if (handoff && agent.startsWith("transfer_to_") && !step.edited) return handoff;
  return h(
    ".tool",
    { class: result.error && "failed" },
    h("header", callLine(agent, request.arguments), resultOrigin(conversation, step)),
    h("code.result", asSaid(`→ ${text}`)),
    handoff,
  );
}

function toolLines(conversation, steps, main) {
  const results = steps.filter((step) => step.role === "tool");
  const unanswered = (main.reply?.tool_calls ?? []).filter((call) => !results.some(({ request }) => request.id === call.id));
  return [
    results.map((step) => toolLine(conversation, step)),
    unanswered.map((call) => h(".tool", h("header", callLine(call.name, call.arguments)))),
  ];
}

function pickBadge(conversation, step) {
  const { rejected, by } = step.result;
  const count = rejected.length + 1;
  if (by === "fallback") return badge("warn", `the critic picked none of ${count}`);
  if (isFromAnEdit(conversation, step)) return badge("violet", `1 of ${count}, by an edit of the critic's reply`);
  return badge("violet", `best of ${count}${by === "human" ? ", by a person" : ""}`);
}

function inside(conversation, part, steps) {
  const main = conversation.steps[part.main];
  const pick = steps.findLast((step) => step.kind === "pick");
  const faults = steps.filter((step) => step.fault).map((step) => step.fault);
  const otherEdits = steps.filter((step) => step.edited && step !== main && !step.role);
  const seconds = timeline(steps).length;
  const summary = [
    h("span", main ? `Step ${main.number}` : counted(steps.length, "step")),
    seconds >= 0.001 && h("span", `· ${duration(seconds)}`),
    faults.length > 0 && badge("warn", `${faults.length} rejected: ${[...new Set(faults)].join(", ")}`),
    pick && pickBadge(conversation, pick),
    otherEdits.map((step) => badge("violet", `step ${step.number} (${step.agent}) edited`)),
  ];
  const cards = () => part.steps.map((position) => stepCard(conversation, position));
  return fold(`${conversation.key} steps ${part.steps[0]}`, summary, cards, { class: "inside" });
}

function groundsOf(conversation, part, steps) {
  const toDo = conversation.steps[part.main]?.to_do ?? [];
  const passages = steps.flatMap((step) => step.passages);
  const title = `${counted(passages.length, "passage")}: ${cut([...new Set(passages.map(placeOf))].join("; "), 160)}`;
  return [
    toDo.length > 0 && h(".to-do", h("span.label", "Still to do"), h("ul", toDo.map((item) => h("li", asSaid(item))))),
    passages.length > 0 && fold(`${conversation.key} passages ${part.steps[0]}`, title, () => passageCards(passages), { class: "passages" }),
  ];
}

function asideTitle(conversation, part, main) {
  if (main?.is_brief) return "Brief, which only the AI user sees";
  if (part.kind === "note") return NOTE_TITLES.get(main.note) ?? main.note;
  if (part.kind === "done") return `${main.edited ? "A person" : main.agent} declared the task done`;
  if (part.kind === "effect") return `Ran ${main.agent}`;
  if (part.kind === "superseded") return "Set aside when the conversation was reopened";
  return conversation.stop_reason ? "Not in the transcript" : "Not yet in the transcript";
}

function turnOf(conversation, part) {
  const [steps, main] = [stepsOf(conversation, part), conversation.steps[part.main]];
  const below = [inside(conversation, part, steps), groundsOf(conversation, part, steps)];
  const [key, words] = [{ "data-key": part.steps[0] }, main?.html && prose(conversation, main)];
  const edited = main?.edited && badge("violet", "edited");
  if (part.kind !== "message") {
    const title = h("header", h("span.label", asideTitle(conversation, part, main)), edited);
    return h("article.aside", key, { class: part.kind }, title, words, below);
  }
  const role = Object.hasOwn(conversation.roles, main.agent) && conversation.roles[main.agent];
  const route = steps.findLast((step) => step.kind === "route")?.result?.by;
  const objecting = conversation.verdicts.filter(({ bad_turn: turn }) => turn === part.turn && main.role === "assistant");
  return h(
    "article.turn",
    key,
    tint(main.agent),
    { class: [main.role === "user" && "asking", objecting.length > 0 && "bad-turn", main.flaw && "flawed"], "data-turn": part.turn },
    h("span.avatar", { "aria-hidden": true }, [...(role || main.agent)][0]?.toUpperCase()),
    h(
      ".said",
      h(
        "header",
        h("b", role || main.agent),
        h("span.muted", dotted(role ? main.agent : route && `picked: ${route}`, main.role !== "system" && `turn ${part.turn}`)),
        main.move && badge("live", { title: "The plan's advice for this message. The AI user may pass over it." }, `planned move: ${main.move}`),
        main.flaw && badge("warn", { title: "It stands in the conversation, and is not learnt from." }, `flawed: ${main.flaw}`),
        edited,
        conversation.unrecorded.includes(main.number) && badge("plain-tone", "not in the record"),
        objecting.length > 0 && badge("bad", `first bad turn: ${objecting.map(({ name }) => name).join(", ")}`),
      ),
      h(".bubble", words, toolLines(conversation, steps, main)),
      below,
    ),
  );
}

function ending(conversation) {
  if (!conversation.stop_reason) {
    const outlook = runOf(conversation).status.running ? "It has not ended yet." : "It goes on when its command is run again.";
    return h(".ending", stopBadge(conversation), outlook);
  }
  return h(".ending", "Ended with", stopBadge(conversation), conversation.error && plain(conversation.error));
}

const turnsOf = (conversation, parts) => parts.map((part) => turnOf(conversation, part));

function chatView(conversation) {
  const { parts } = conversation;
  return h(".chat", parts.length ? turnsOf(conversation, parts) : empty("Nothing has been said"), ending(conversation));
}

// The inside of a turn: each step with its request, raw reply, fault and result.

const requestsOf = new WeakMap();

async function requestAt(conversation, position) {
  if (!requestsOf.has(conversation)) requestsOf.set(conversation, await source.requests(conversation.id));
  const { calls, pieces } = requestsOf.get(conversation);
  const { messages, rules, settings } = calls[position];
  const message = ({ role, content, ...rest }) =>
    h(".sent", h("span.label", role), h("div", content && plain(content), Object.keys(rest).length > 0 && json(rest)));
  return [
    messages.map((at) => message(pieces[at])),
    Object.entries(pieces[rules]).map(([name, rule]) => h(".sent", h("span.label", name), json(rule))),
    Object.keys(pieces[settings]).length > 0 && h(".sent", h("span.label", "settings"), plain(JSON.stringify(pieces[settings]))),
  ];
}

const field = (label, content) => content && h(".field", h("span.label", label), content);

function costLine({ reply, seconds, model, inherited }) {
  const tokens = reply && `${whole(reply.prompt_tokens)} in, ${whole(reply.completion_tokens)} out`;
  const paid = inherited ? "from the parent" : reply?.from_cache ? "from the cache" : reply?.cost && dollars(reply.cost);
  return [model, seconds >= 0.001 && duration(seconds), tokens, paid].filter(Boolean).join(" · ");
}

function standing(step, pick) {
  if (step.fault) return badge("bad", `rejected: ${step.fault}`);
  if (pick?.chosen === step.number) return badge("good", "chosen");
  if (pick?.rejected?.includes(step.number)) return badge("warn", "passed over");
  if (step.kind === "tool" && step.result.error) return badge("bad", "error");
  return step.reply && step.role && badge("good", "accepted");
}

function callBody(conversation, position) {
  const { reply, objection } = conversation.steps[position];
  return [
    objection && h("p.muted", objection),
    field("Reasoning", reply.reasoning && plain(reply.reasoning)),
    field("Refusal", reply.refusal && plain(reply.refusal)),
    field(reply.finish === "stop" ? "Raw reply" : `Raw reply, ended by ${reply.finish}`, reply.text ? plain(reply.text) : h("p.muted", "No text.")),
    field("Tool calls", reply.tool_calls.length > 0 && plain(reply.tool_calls.map((call) => `${call.name}(${call.arguments})`).join("\n"))),
    fold("Exact request", () => requestAt(conversation, position), { class: "request", "data-fold": `request-${position}` }),
  ];
}

function toolBody({ request, result, text }) {
  return [
    field("Arguments", plain(request.arguments || "{}")),
    field("Result", plain(text)),
    field("Log", result.log && plain(result.log.join("\n"))),
    field("Context set", result.set && json(result.set)),
    field("Context removed", result.unset && plain(result.unset.join(", "))),
  ];
}

function stepBody(conversation, position) {
  const step = conversation.steps[position];
  const { kind, result, request } = step;
  if (step.reply) return callBody(conversation, position);
  if (kind === "tool") return toolBody(step);
  if (kind === "route" && result?.by) return h("p", `Picked to speak next: ${result.by}`);
  if (kind === "pick" && result?.chosen) return h("p", `Chose step ${result.chosen} (${result.by}). `, result.reason);
  if (kind === "say") return field("Said without a call", plain(step.text));
  return [
    field("Arguments", request?.arguments?.length > 0 && json(request.arguments)),
    field("Result", typeof result === "string" ? plain(result) : json(result)),
  ];
}

function stepCard(conversation, position, pick) {
  const step = conversation.steps[position];
  return h(
    ".step",
    { class: step.fault && "faulty", "data-step": step.number },
    h(
      "header",
      h("span.number", `Step ${step.number}`),
      h("b", step.agent),
      h("span.muted", step.kind),
      standing(step, pick),
      step.superseded && badge("plain-tone", "set aside"),
      h("span.muted.end", costLine(step)),
    ),
    stepBody(conversation, position),
  );
}

// The inside of a turn: each step with its request, raw reply, fault and result.

const requestsRead = new Map();

// Null until they have come. An open conversation's are read again as it gains steps.
function requestsOf(conversation, position) {
  const known = requestsRead.get(conversation.key) ?? {};
  if (known.steps !== conversation.steps.length) {
    requestsRead.set(conversation.key, Object.assign(known, { steps: conversation.steps.length }));
    source.requests(conversation).then(
      (found) => {
        known.found = found;
        redraw();
      },
      (error) => {
        known.steps = null;
        toast(asTrouble(error).message);
      },
    );
  }
  return known.found?.calls[position] ? known.found : null;
}

function exactRequest(conversation, position) {
  const found = requestsOf(conversation, position);
  if (!found) return h("p.muted", "Reading…");
  const { calls, pieces } = found;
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
const stepsOf = (conversation, part) => part.steps.map((position) => conversation.steps[position]);
const stepBefore = (conversation, step) => conversation.steps.find((other) => other.number === step.number - 1 && !other.superseded);

// A person may have edited the step itself, or the reply of the critic or the environment that it was made from.
function isFromAnEdit(conversation, step) {
  const before = stepBefore(conversation, step);
  const isMadeFromReply = step.kind === "pick" || (step.kind === "tool" && step.result.simulated && !before?.role);
  return step.edited || Boolean(isMadeFromReply && before?.edited && ["critic", "environment"].includes(before.agent));
}

function resultOrigin(conversation, step) {
  if (isFromAnEdit(conversation, step)) return badge("violet", "edited");
  return step.result.simulated && badge("plain-tone", { title: "No tool ran: this result was made up" }, "simulated");
}

function costLine({ kind, reply, seconds, model, inherited, edited }) {
  if (edited) return "written by a person";
  const tokens = kind !== "say" && reply && `${whole(reply.prompt_tokens)} in, ${whole(reply.completion_tokens)} out`;
  const paid = inherited ? "from the parent" : reply?.from_cache ? "from the cache" : reply?.cost && dollars(reply.cost);
  return dotted(model, seconds >= 0.001 && duration(seconds), tokens, paid);
}

function candidateStanding(step, { chosen, by }) {
  const isChosen = chosen === step.number;
  if (by === "fallback") return badge("plain-tone", isChosen ? "taken by default" : "not judged");
  return isChosen ? badge("good", "chosen") : badge("warn", "passed over");
}

function standing(conversation, position) {
  const step = conversation.steps[position];
  const part = conversation.parts.find(({ steps }) => steps.includes(position));
  const [others, main] = [stepsOf(conversation, part), conversation.steps[part.main]];
  const hadIt = ({ kind, result }) => kind === "pick" && [result.chosen, ...result.rejected].includes(step.number);
  if (step.fault) return badge("bad", `rejected: ${step.fault}`);
  if (step.kind === "tool") return step.result.error && badge("bad", "error");
  if (step.kind !== "call") return null;
  if (others.some(hadIt)) return candidateStanding(step, others.findLast(hadIt).result);
  if (step.flaw) return badge("warn", `flawed: ${step.flaw}`);
  if (step.role || step === main) return badge("good", "accepted");
  if (step.superseded || !(step.agent === main?.agent || Object.hasOwn(conversation.roles, step.agent))) return null;
  const twin = others.find((other) => (other === main || other.candidate) && other.text === step.text);
  return badge("plain-tone", twin && !step.reply.tool_calls.length ? `same as step ${twin.number}` : "not in the transcript");
}

function callBody(conversation, position) {
  const { kind, reply, objection, edited } = conversation.steps[position];
  const title = edited ? "Edited reply" : kind === "say" ? "Text" : reply.finish === "stop" ? "Raw reply" : `Raw reply, ended by ${reply.finish}`;
  const request = () => exactRequest(conversation, position);
  return [
    objection && h("p.muted", objection),
    field("Reasoning", reply.reasoning && plain(reply.reasoning)),
    field("Refusal", reply.refusal && plain(reply.refusal)),
    field(title, reply.text ? plain(reply.text) : h("p.muted", "No text.")),
    field("Tool calls", reply.tool_calls.length > 0 && plain(reply.tool_calls.map((call) => `${call.name}(${call.arguments})`).join("\n"))),
    kind === "call" && !edited && fold(`${conversation.key} request ${position}`, "Exact request", request, { class: "request" }),
  ];
}

function toolBody({ request, result, text, edited }) {
  return [
    field("Arguments", plain(request.arguments || "{}")),
    field("Result", plain(text)),
    field(edited ? "Log, from before the edit" : "Log", result.log && plain(result.log.join("\n"))),
    field("Context set", result.set && json(result.set)),
    field("Context removed", result.unset && plain(result.unset.join(", "))),
  ];
}

function pickBody(conversation, step) {
  const { chosen, by, reason } = step.result;
  const number = conversation.steps.find((other) => other.number === chosen && !other.superseded)?.candidate;
  const which = number ? `candidate ${number} (step ${chosen})` : `step ${chosen}`;
  const who = isFromAnEdit(conversation, step) ? "A person's edit" : by === "human" ? "A person" : "The critic";
  return h("p", by === "fallback" ? `The critic picked none, so ${which} was taken. ` : `${who} chose ${which}. `, reason);
}

const placeOf = ({ file, heading, recalled }) => [recalled ? `Earlier conversation ${shortId(file)}` : file, heading].filter(Boolean).join(": ");
const passageCards = (passages) => passages.map((passage) => h(".passage", h("b", placeOf(passage)), plain(passage.text)));

function stepBody(conversation, position) {
  const step = conversation.steps[position];
  const { kind, result, request } = step;
  if (kind === "embedding") return h("p.muted", "The question as a vector, to search by.");
  if (step.reply) return callBody(conversation, position);
  if (kind === "tool") return toolBody(step);
  if (kind === "route" && result?.by) return h("p", `Picked to speak next: ${result.by}`);
  if (kind === "pick") return pickBody(conversation, step);
  if (kind === "retrieval") return step.passages.length ? passageCards(step.passages) : h("p.muted", "Nothing was found.");
  if (kind === "say") return field(step.edited ? "Edited text" : "Said without a call", plain(step.text));
  return [
    field("Arguments", request?.arguments?.length > 0 && json(request.arguments)),
    field("Result", typeof result === "string" ? plain(result) : json(result)),
  ];
}

function stepCard(conversation, position) {
  const step = conversation.steps[position];
  return h(
    ".step",
    { class: step.fault && "faulty", "data-step": step.number, "data-key": position },
    h(
      "header",
      h("span.number", `Step ${step.number}`),
      h("b", step.agent),
      h("span.muted", step.kind),
      step.candidate && badge("live", `Candidate ${step.candidate}`),
      standing(conversation, position),
      step.kind === "tool" ? resultOrigin(conversation, step) : step.edited && badge("violet", "edited"),
      step.superseded && badge("plain-tone", "set aside"),
      h("span.muted.end", costLine(step)),
    ),
    stepBody(conversation, position),
    !step.superseded && forkOffer(conversation, step),
  );
}

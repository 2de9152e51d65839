// The commands that fork a conversation at a step, ready to paste into a shell.

const EDITABLE = ["call", "say", "tool", "human"];
const UNSAFE_TO_PASTE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// By flag: the field's label, an example, and what to type. A run folder may be someone else's, so it gives none of these.
const NEEDS = new Map([
  ["--model", ["Model", "NAME", "An imported conversation has no model. Without one, the trial model goes on."]],
  ["--base-url", ["Endpoint", "http://localhost:8000/v1", "A run folder does not keep the address. Type it here, unless OPENAI_BASE_URL is set."]],
  ["--api", ["API", "chat, responses or messages", "The run named its endpoint's API."]],
  ["--api-key-env", ["Key variable", "OPENAI_API_KEY", "The name of the variable, and never the key."]],
  ["--config", ["Config file", "run.toml", "These roles had an endpoint or a key of their own. Name the file that gives it."]],
  ["--mcp", ["MCP servers", "COMMAND_OR_URL", "A run folder never starts a server. Type one on each line."]],
  ["--mcp-key-env", ["MCP token variables", "NAME", "If a URL needs a token: its variable, one on each line."]],
  ["--flow", ["Your flow or team", "module:name or team.toml", "A run folder does not hold your code. Name the flow, and not one of its tools."]],
]);
const REPEATED = ["--mcp", "--mcp-key-env"];
const isCode = ({ flag }) => flag === "--flow" || !NEEDS.has(flag);

function shellWord(text) {
  if (/^[\w./:@+-]+$/.test(text)) return text;
  if (!text.match(UNSAFE_TO_PASTE)) return `'${text.replaceAll("'", "'\\''")}'`;
  // A terminal would act on these, so they are spelled out, as bash and zsh read them.
  const spelled = (character) => [...new TextEncoder().encode(character)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
  return `$'${text.replaceAll("\0", "").replace(/[\\']/g, "\\$&").replace(UNSAFE_TO_PASTE, spelled)}'`;
}

const needKey = (conversation, { flag, name }) => `fork ${runOf(conversation).folder} ${flag} ${name}`;
const givenFor = (conversation, need) => recall(needKey(conversation, need)) ?? "";

// Where the function's name is known, its module is enough.
function flagsFor(conversation, need) {
  const values = (need.value || givenFor(conversation, need)).split("\n").map((line) => line.trim()).filter(Boolean);
  return values.flatMap((value) => {
    if (!isCode(need)) return [need.flag, value];
    if (value.endsWith(".toml")) return ["--config", value];
    return [need.flag, need.value || !need.name || value.includes(":") ? value : `${value}:${need.name}`];
  });
}

function forkCommand(conversation, step, ...more) {
  const flags = conversation.needed_to_fork.flatMap((need) => flagsFor(conversation, need));
  const folder = runOf(conversation).folder.replace(/^-/, "./-");
  return ["camel-rp", "replay", folder, conversation.id, "--at", `${step.number}`, "--continue", ...flags, ...more].map(shellWord).join(" ");
}

function commandLine(command) {
  const onclick = () => navigator.clipboard.writeText(command).then(() => toast("Copied"), () => toast("Select the command to copy it."));
  return h(".command", h("pre.plain", command), h("button", { onclick }, "Copy"));
}

function needField(conversation, need) {
  const [label, example, why] = NEEDS.get(need.flag) ?? [need.flag, `module:${need.name}`, "A run folder does not hold your code. Name its module."];
  const oninput = ({ target }) => {
    remember(needKey(conversation, need), target.value);
    redraw();
  };
  const [given, control] = [givenFor(conversation, need), REPEATED.includes(need.flag) ? h("textarea", { rows: 1 }) : h("input")];
  filled(control, [], [{ placeholder: example, spellcheck: false, "data-flag": need.flag, oninput }]);
  const isWanting = !given && !need.flag.endsWith("-env");
  const title = [h("span.label", label), need.name && h("code", need.name)];
  return h("label.wanted", title, withValue(control, given), h("span", { class: isWanting ? "wanting" : "muted" }, why));
}

function editField(conversation, step) {
  const key = `${conversation.key} ${step.number}`;
  // Only a model's reply can be replaced by the done token.
  const said = step.kind === "human" ? step.result : !step.done ? step.text : step.kind === "call" ? "<TASK_DONE>" : "";
  const text = view.edits[key] ?? said;
  const oninput = ({ target }) => {
    view.edits[key] = target.value;
    redraw();
  };
  return [
    field(step.reply?.tool_calls.length && !step.fault ? "Or replace its words, and keep its calls" : "Or replace what was said", withValue(h("textarea", { rows: 3, "aria-label": "The new words", oninput }), text)),
    text.trim() ? commandLine(forkCommand(conversation, step, "--edit", text)) : h("p.muted", "Type the words for --edit."),
  ];
}

function forkOffer(conversation, step) {
  const content = () => [
    conversation.needed_to_fork.map((need) => !need.value && needField(conversation, need)),
    runOf(conversation).status.running && h("p.wanting", "A fork is refused while the run is going."),
    field("Keep this step, and go on anew", commandLine(forkCommand(conversation, step))),
    EDITABLE.includes(step.kind) && editField(conversation, step),
  ];
  return fold(`${conversation.key} fork ${step.number}`, `Fork at step ${step.number}`, content, { class: "forking" });
}

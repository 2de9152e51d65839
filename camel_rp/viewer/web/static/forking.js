// The commands that fork a conversation at a step, ready to paste into a shell.

const EDITABLE = ["call", "say", "tool", "human"];
const UNSAFE_TO_PASTE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// A run folder may be someone else's, so none of these is ever taken from it.
const NEEDS = {
  model: { label: "Model", example: "NAME", flagFor: () => "--model", why: "An imported conversation has no model. Without one, the trial model goes on." },
  address: { label: "Endpoint", example: "http://localhost:8000/v1", flagFor: () => "--base-url", why: "A run folder does not keep the address. Type it here, unless OPENAI_BASE_URL is set." },
  code: { label: "Your code", example: "team.toml or module:name", flagFor: (value) => (value.endsWith(".toml") ? "--config" : "--flow"), why: "A run folder does not hold your team, tools or flow. Name them here." },
};

function shellWord(text) {
  if (/^[\w./:@+-]+$/.test(text)) return text;
  if (!text.match(UNSAFE_TO_PASTE)) return `'${text.replaceAll("'", "'\\''")}'`;
  // A terminal would act on these, so they are spelled out, as bash and zsh read them.
  const spelled = (character) => [...new TextEncoder().encode(character)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
  return `$'${text.replaceAll("\0", "").replace(/[\\']/g, "\\$&").replace(UNSAFE_TO_PASTE, spelled)}'`;
}

const givenFor = (need) => recall(`fork ${need}`) ?? "";

function forkCommand(conversation, step, ...more) {
  const given = conversation.needed_to_fork.map((need) => [need, givenFor(need).trim()]).filter(([, value]) => value);
  const flags = given.flatMap(([need, value]) => [NEEDS[need].flagFor(value), value]);
  const folder = runOf(conversation).folder.replace(/^-/, "./-");
  return ["camel-rp", "replay", folder, conversation.id, "--at", `${step.number}`, "--continue", ...flags, ...more].map(shellWord).join(" ");
}

function commandLine(command) {
  const onclick = () => navigator.clipboard.writeText(command).then(() => toast("Copied"), () => toast("Select the command to copy it."));
  return h(".command", h("pre.plain", command), h("button", { onclick }, "Copy"));
}

function needField(need) {
  const { label, example, why } = NEEDS[need];
  const oninput = ({ target }) => {
    remember(`fork ${need}`, target.value);
    redraw();
  };
  const input = withValue(h("input", { placeholder: example, spellcheck: false, oninput }), givenFor(need));
  return h("label.need", h("span.label", label), input, h("span", { class: givenFor(need) ? "muted" : "wanting" }, why));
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
    field("Or replace what was said", withValue(h("textarea", { rows: 3, "aria-label": "The new words", oninput }), text)),
    text.trim() ? commandLine(forkCommand(conversation, step, "--edit", text)) : h("p.muted", "Type the words for --edit."),
  ];
}

function forkOffer(conversation, step) {
  const content = () => [
    conversation.needed_to_fork.map(needField),
    runOf(conversation).status.running && h("p.wanting", "A fork is refused while the run is going."),
    field("Keep this step, and go on anew", commandLine(forkCommand(conversation, step))),
    EDITABLE.includes(step.kind) && editField(conversation, step),
  ];
  return fold(`${conversation.key} fork ${step.number}`, `Fork at step ${step.number}`, content, { class: "forking" });
}

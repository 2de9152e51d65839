// What was said, formatted or plain, with each line in the direction of its own language.

const LONG_TEXT = 3000;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const LABEL = /^[A-Z][a-z]+(?=:)/;
const CODE_OR_ADDRESS = /`[^`]*`|https?:\/\/\S+/g;

// That of most of its words, or else of most of its letters. A browser goes by the first letter alone.
function directionOf(line) {
  const words = line.replace(LABEL, "").replace(CODE_OR_ADDRESS, " ").match(/[\p{L}\p{M}]+/gu) ?? [];
  const lead = (weigh) => sum(words.map((word) => (RIGHT_TO_LEFT.test(word) ? weigh(word) : -weigh(word))));
  return (lead(() => 1) || lead((word) => word.length)) > 0 ? "rtl" : "ltr";
}

function directedLine([first = "", ...rest]) {
  const line = h("span.text-line", first, rest);
  const label = line.firstChild instanceof Text && LABEL.exec(line.firstChild.data);
  // Set apart, or it would run together with a Latin word that follows it.
  if (label) line.firstChild.replaceWith(h("bdi", label[0]), label.input.slice(label[0].length));
  line.dir = directionOf(line.textContent);
  return line;
}

function asSaid(text) {
  return RIGHT_TO_LEFT.test(text) ? text.split(/(?<=\n)/).map((line) => directedLine([line])) : text;
}

function directLines(paragraph) {
  const lines = [[]];
  for (const node of paragraph.childNodes) {
    if (node.nodeName === "BR") lines.push([]);
    else lines.at(-1).push(node);
  }
  paragraph.replaceChildren(...lines.map(directedLine));
}

function formatted({ html, text }) {
  const body = h(".prose");
  // The only HTML that the page takes in. The server makes it, with all of the message's own text escaped.
  body.innerHTML = html;
  if (RIGHT_TO_LEFT.test(text)) {
    for (const block of body.querySelectorAll("li, table, th, td, h1, h2, h3, h4, h5, h6")) block.dir = directionOf(block.textContent);
    for (const block of body.querySelectorAll("pre.as-said")) block.replaceChildren(...[asSaid(block.textContent)].flat());
    body.querySelectorAll("p").forEach(directLines);
  }
  return body;
}

function prose(conversation, step) {
  const body = recall("plain") ? h(".prose.verbatim", asSaid(step.text)) : formatted(step);
  if (step.text.length <= LONG_TEXT) return body;
  const labels = [h("span", "Show all"), h("span", "Show less")];
  return h(".long", body, fold(`${conversation.key} text ${step.number}`, labels, () => null, { class: "more" }));
}

const plain = (text) => h("pre.plain", asSaid(text));
const json = (value) => h("pre.plain", JSON.stringify(value, null, 2));

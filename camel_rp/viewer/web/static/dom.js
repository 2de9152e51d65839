// Elements and figures. A string given as a child always becomes a text node.

const byId = (id) => document.getElementById(id);

function filled(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child === null || child === undefined || child === false || child === "") continue;
    if (child instanceof Node || typeof child !== "object") element.append(child);
    else for (const [name, value] of Object.entries(child)) setAttribute(element, name, value);
  }
  return element;
}

function setAttribute(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (name === "class") element.classList.add(...[value].flat().filter(Boolean));
  else if (value !== null && value !== undefined) element.setAttribute(name, value);
}

// `h("a.chip", {href}, "text")`: a plain object among the children holds attributes.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag || "div"), classes, children);
}

function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

// Its content is made when it is first opened.
function fold(summary, content, attributes = {}) {
  const details = h("details", attributes, h("summary", summary));
  const fill = async () => details.append(h(".folded", await content()));
  details.addEventListener("toggle", reporting(fill), { once: true });
  return details;
}

const empty = (title, ...advice) => h(".empty", h("b", title), h("p", advice));
const plain = (text) => h("pre.plain", { dir: "auto" }, text);
const json = (value) => plain(JSON.stringify(value, null, 2));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const whole = (number) => (number === null ? "–" : number.toLocaleString("en"));
const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const cut = (text, size) => (text.length > size ? `${text.slice(0, size - 1)}…` : text);
const shortId = (id) => id.slice(0, 8);
const percent = (share) => `${100 * share}%`;

function dollars(usd) {
  if (usd === null) return "–";
  const digits = usd === 0 || usd >= 1 ? 2 : 4;
  if (usd > 0 && usd < 0.00005) return "<$0.0001";
  return `$${usd.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${+seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

const HUES = [250, 60, 165, 310, 205, 10, 125, 280];
const hues = new Map();

// An agent keeps its colour in every view.
function tint(agent) {
  if (!hues.has(agent)) hues.set(agent, HUES[hues.size % HUES.length]);
  return { class: "tinted", "--hue": hues.get(agent) };
}

let toastTimer;

function toast(message) {
  byId("toast").textContent = message;
  byId("toast").classList.add("shown");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").classList.remove("shown"), 1500 + 40 * message.length);
}

function reporting(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      if (!(error instanceof Trouble)) throw error;
      toast(error.message);
    }
  };
}

// Making elements. A string given as a child always becomes a text node.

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
  // A handler is a property, so that a patch can replace it. One that returned false would cancel its event.
  if (name.startsWith("on")) element[name] = (event) => void value(event);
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

const withValue = (control, value) => Object.assign(control, { value });
const badge = (tone, ...text) => h("span.badge", { class: tone }, text);
const empty = (title, ...advice) => h(".empty", h("b", title), h("p", advice));

// `content` is called only while the fold is open.
function fold(key, summary, content, attributes = {}) {
  const isOpen = view.folds.has(key);
  const ontoggle = ({ target }) => target.open !== view.folds.has(key) && redraw();
  const state = { "data-key": key, open: isOpen ? "" : null, ontoggle };
  return h("details", attributes, state, h("summary", summary), isOpen && h(".folded", content()));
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

// Bringing the page up to date in place. What stays the same keeps its focus, its scroll and its selected text.

const HANDLERS = ["onclick", "onchange", "oninput", "ontoggle"];

const identityOf = (node) => [node.nodeName, node.classList?.[0], node.dataset?.key].join(" ");

function patchChildren(parent, children) {
  const unmatched = Map.groupBy(parent.childNodes, identityOf);
  const pairs = children.map((fresh) => [unmatched.get(identityOf(fresh))?.shift(), fresh]);
  for (const node of [...unmatched.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) patch(old, fresh);
  }
}

function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const { value } = fresh;
  patchAttributes(old, fresh);
  patchChildren(old, [...fresh.childNodes]);
  if (old.matches("input, select, textarea") && old.value !== value) old.value = value;
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The page's policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
}

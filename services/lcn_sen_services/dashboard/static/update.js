// Changes a part of the page in place, so that an update takes no focus and eats no click.

// Makes `parent` hold `children`. A node with the same tag, and the same `data-key` or else place, is kept.
export function update(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  patch(parent, children.filter(Boolean));
  if (!focused) return;
  const heir = focused.checkVisibility() ? focused : Object.assign(parent, { tabIndex: -1 });
  heir.focus({ preventScroll: true });
}

const keyOf = (node, at) => `${node.nodeName} ${node.dataset?.key ?? at}`;

function patch(parent, children) {
  const old = new Map([...parent.childNodes].map((node, at) => [keyOf(node, at), node]));
  const nodes = new Set(children.map((child, at) => madeLike(old.get(keyOf(child, at)) ?? child, child)));
  for (const node of [...parent.childNodes]) if (!nodes.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function madeLike(node, model) {
  if (node.isEqualNode(model)) return node;
  if (node instanceof Text) return model;
  // Whether a `details` is open is the reader's choice.
  for (const { name } of [...node.attributes]) if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patch(node, [...model.childNodes]);
  return node;
}

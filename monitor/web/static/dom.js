// Changing the page in place, so that a refresh keeps focus, selection and scroll position.

export const byId = (id) => document.getElementById(id);

/** The element marked data-field="name" at or under root. */
export function field(root, name) {
  return root.dataset.field === name ? root : root.querySelector(`[data-field="${name}"]`);
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Set the text of several fields. An empty field is hidden by the style sheet. */
export function fill(root, texts) {
  for (const [name, text] of Object.entries(texts)) setText(field(root, name), text ?? "");
}

/** Set an attribute, or remove it if the value is false or missing. */
export function mark(node, attribute, value) {
  if (value) node.setAttribute(attribute, value);
  else node.removeAttribute(attribute);
}

/** Give the container one copy of a template per item, reusing the nodes of keys already there. */
export function showList(container, template, items, keyOf, update) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const old = new Map([...container.children].map((node) => [node.dataset.key, node]));
  const nodes = items.map((item) => {
    const key = String(keyOf(item));
    const node = old.get(key) ?? byId(template).content.firstElementChild.cloneNode(true);
    old.delete(key);
    node.dataset.key = key;
    update(node, item);
    return node;
  });
  for (const node of old.values()) node.remove();
  nodes.forEach((node, place) => {
    if (container.children[place] !== node) container.insertBefore(node, container.children[place] ?? null);
  });
  if (focused) restoreFocus(focused, container);
}

/** Moving or hiding an element drops its focus. Give it back, or to the nearest thing left. */
function restoreFocus(focused, container) {
  let target = focused;
  if (!focused.isConnected) target = container;
  else if (focused.hidden) target = focused.parentNode.querySelector("button:not([hidden])") ?? container;
  if (target !== document.activeElement) target.focus({ preventScroll: true });
}

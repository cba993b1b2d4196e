// Views describe the page as tags, and `render` changes only what differs. So a refresh keeps the focus, the
// selection and what is half typed, and a string can only ever become a text node.

/** @typedef {{name: string, props: Record<string, any>, children: Child[]}} Tag */

const SVG_NAMES = new Set(["svg", "g", "rect", "line", "path", "text", "pattern"]);

/** @type {WeakMap<Node, Tag>} */
const rendered = new WeakMap();

/**
 * Props are attributes, but for `key`, `value`, `style` (an object) and listeners such as `onclick`.
 * @param {string} selector such as "td.number.muted"
 * @param {Record<string, any>} props
 * @param {Child[]} children
 * @returns {Tag}
 */
export function h(selector, props = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  return { name, props: { class: classes.join(" ") || null, ...props }, children };
}

/** @param {any} element @param {string} name @param {any} value */
function setProp(element, name, value) {
  if (name.startsWith("on")) element[name] = value ?? null;
  else if (name === "value") element.value = value ?? "";
  else if (name === "style") Object.assign(element.style, value);
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}

/** @param {Element} element @param {Tag} tag */
function update(element, tag) {
  const before = rendered.get(element);
  if (before === tag) return;
  render(element, tag.children); // First, because a select's value needs its options.
  for (const name of Object.keys({ ...before?.props, ...tag.props })) {
    if (name !== "key" && tag.props[name] !== before?.props[name]) setProp(element, name, tag.props[name]);
  }
  rendered.set(element, tag);
}

/** A child is known by its key, or else by its place among its like. */
function namer() {
  const seen = new Map();
  return (/** @type {Tag | string | undefined} */ child) => {
    const kind = typeof child === "object" ? `${child.name} ${child.props.key ?? ""}` : "#text";
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${seen.get(kind)} ${kind}`;
  };
}

/** @param {Tag | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode(child);
  if (SVG_NAMES.has(child.name)) return document.createElementNS("http://www.w3.org/2000/svg", child.name);
  return document.createElement(child.name);
}

/** @param {Element} parent @param {Child} content */
export function render(parent, content) {
  const children = /** @type {(Tag | string)[]} */ (
    /** @type {unknown[]} */ ([content]).flat(Infinity).filter(Boolean)
  );
  const nameOld = namer();
  const unused = new Map([...parent.childNodes].map((node) => [nameOld(rendered.get(node)), node]));
  const nodes = children.map(namer()).map((name, index) => {
    const node = unused.get(name) ?? create(children[index]);
    unused.delete(name);
    return node;
  });
  // Removed first, so that what stays need not move: a move loses the focus.
  for (const node of unused.values()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    const child = children[index];
    if (typeof child !== "string") update(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @param {string} selector of an element that is there */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

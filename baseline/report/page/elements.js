// Helpers that build DOM elements. Text from fixtures and backends enters only as text nodes and attribute values.

const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)].filter((value) => value !== null);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const chip = (status, text) => element("span", { className: `chip ${status}` }, text);
const quiet = (text) => element("p", { className: "quiet" }, text);
const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const tableRow = (tag, cells, className = "") =>
  element("tr", { className }, ...cells.map((cell) => element(tag, {}, cell)));

const present = (rows, key) => distinct(rows.map((row) => row[key]));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Returns a <details> element whose content is made by `fill` when it is first opened.
function lazyDetails(summary, fill, open = false) {
  const node = element("details", { open }, element("summary", {}, ...summary));
  if (open) fill(node);
  else node.addEventListener("toggle", () => fill(node), { once: true });
  return node;
}

// Appends items one page at a time, with a "Show more" button at the end of `outer`. At first it draws all pages up to
// the one with the item at index `through`. The button moves the focus to the first item that it adds.
function appendInPages(parent, items, draw, { through = 0, outer = parent, size = PAGE_SIZE } = {}) {
  let shown = 0;
  const more = button("", () => {
    const [first] = showUpTo(shown + size);
    (first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 })).focus();
  });
  function showUpTo(end) {
    const nodes = items.slice(shown, end).map(draw);
    if (more.parentNode === parent) more.before(...nodes);
    else parent.append(...nodes);
    shown = end;
    more.textContent = `Show more (${items.length - shown} left)`;
    if (shown >= items.length) more.remove();
    else if (!more.parentNode) outer.append(more);
    return nodes;
  }
  showUpTo((Math.floor(Math.max(through, 0) / size) + 1) * size);
}

// Draws the matrix of operators by data type and rank. It is one tab stop, and the arrow keys move within it.

const GRAPHS = "(graphs)";
const matrix = byId("matrix");
const matrixCells = new Map(); // by a cell's name in the URL: its element, and the cases that a click lists

// Groups rows by data type or by rank. A data type that is declined at every rank is left out of the rank cells, since
// it says nothing about ranks, and the same holds the other way round.
function casesBy(key, otherKey, rows) {
  const running = new Set(rows.filter((row) => !isDeclined(row)).map((row) => row[otherKey]));
  const cells = groupBy(rows, (row) => row[key]);
  for (const [value, members] of cells) {
    const relevant = members.filter((row) => running.has(row[otherKey]));
    if (relevant.length) cells.set(value, relevant);
  }
  return cells;
}

function register(node, name, rows) {
  const problems = rows.filter(isProblem);
  node.title = node.ariaLabel = `${name}: ${describeCounts(rows)}`;
  node.dataset.cell = name;
  matrixCells.set(name, { node, rows: problems.length && form.elements.status.value !== "all" ? problems : rows });
  return node;
}

function matrixCell(name, rows) {
  if (!rows) return element("td", { tabIndex: -1 });
  const problems = rows.filter(isProblem);
  const worst = worstStatus(problems.length ? problems : rows);
  const isMixed = !problems.length && worst === "pass" && rows.some(isDeclined);
  const node = register(element("td", { tabIndex: -1, className: isMixed ? "partial" : worst }), name, rows);
  const isCounted = problems.length || form.elements.status.value;
  node.append(isCounted ? matrixCells.get(name).rows.length : worst === "pass" ? "" : "\u2013");
  return node;
}

const spaced = (cells) => (cells[0]?.classList.add("first"), cells);

function matrixRow(subject, run, rows, dataTypes, ranks) {
  const name = runPrefix(run) + subject;
  const label = about.extensions.includes(subject) ? `${name} (extension)` : name;
  const [byType, byRank] = [casesBy("dataType", "rank", rows), casesBy("rank", "dataType", rows)];
  return element("tr", {},
    register(element("th", { tabIndex: -1, scope: "row" }, label), name, rows),
    ...dataTypes.map((type) => matrixCell(`${name}, ${type}`, byType.get(type))),
    ...spaced(ranks.map((rank) => matrixCell(`${name}, rank ${rank}`, byRank.get(rank)))),
    ...spaced([matrixCell(`${name}, invalid graphs`, byType.get(null))]));
}

function matrixHead(dataTypes, ranks) {
  const short = (type) => type.replace("float", "f").replace("uint", "u").replace("int", "i");
  const head = (text, properties = {}) => element("th", properties, text);
  const over = (text, columns) => (columns.length ? [head(text, { colSpan: columns.length })] : []);
  return element("thead", {},
    element("tr", {}, head(""), ...over("data type", dataTypes), ...over("rank", ranks), head("")),
    element("tr", {}, head(""),
      ...dataTypes.map((type) => head(short(type), { title: type })),
      ...spaced(ranks.map((rank) => head(rank))),
      ...spaced([head("err", { title: "Invalid graphs, which must be refused" })])));
}

function drawMatrix(rows) {
  const dataTypes = about.dataTypes.filter((type) => rows.some((row) => row.dataType === type));
  const ranks = distinct(rows.map((row) => row.rank)).sort((a, b) => a - b);
  // Graphs of several operators get a row of their own, so that the fault of one operator does not mark the others.
  const bySubject = groupBy(rows, (row) => (row.operators.length === 1 ? row.operators[0] : GRAPHS));
  matrixCells.clear();
  const bodies = [...bySubject.keys()].sort().map((subject) => {
    const byRun = [...groupBy(bySubject.get(subject), (row) => row.run)];
    return element("tbody", {}, ...byRun.map(([run, members]) => matrixRow(subject, run, members, dataTypes, ranks)));
  });
  matrix.replaceChildren(matrixHead(dataTypes, ranks), ...bodies);
  matrix.classList.toggle("paired", severalRuns);
  makeTabStop(matrixCells.get(view().get("cell"))?.node ?? matrix.querySelector("tbody th"));
}

function makeTabStop(node) {
  matrix.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  node?.setAttribute("tabindex", 0);
}

function markSelected(node) {
  matrix.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  node?.setAttribute("aria-selected", true);
}

function listenToMatrix(open) {
  const FAR = 1e6;
  const moves = {
    ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0],
    Home: [0, -FAR], End: [0, FAR], PageUp: [-10, 0], PageDown: [10, 0],
  };
  const nearest = (items, index) => items[Math.max(0, Math.min(items.length - 1, index))];
  matrix.addEventListener("focusin", ({ target }) => makeTabStop(target));
  matrix.addEventListener("click", ({ target }) => target.dataset.cell && open(target.dataset.cell));
  matrix.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (key === "Enter" || key === " ") target.click();
    else if (key in moves) {
      const lines = [...matrix.querySelectorAll("tbody tr")];
      const line = nearest(lines, lines.indexOf(target.parentNode) + moves[key][0]);
      nearest(line.cells, target.cellIndex + moves[key][1]).focus();
    } else return;
    event.preventDefault();
  });
}

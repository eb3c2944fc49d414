// Draws the matrix of operators by data type and rank. It is one tab stop, and the arrow keys move within it.

const GRAPHS = "(graphs)";
const matrix = byId("matrix");
const matrixCells = new Map(); // by a cell's name in the URL: its element, its cases, and all the cases of its row

const works = (rows) => 2 * rows.filter((row) => isFailure(row) || isDeclined(row)).length < rows.length;
const columnName = (value) => (typeof value === "number" ? `rank ${value}` : value);

// Returns the limits among one operator's data types or ranks, as `key` says. A data type is a limit if it works at no
// rank, though another type works at one of its ranks, and the same holds the other way round. "Works" means that most
// cases are right, since a kernel that an engine lacks may still pass the cases that do nothing.
function limitsOf(rows, key, otherKey) {
  const working = [...groupBy(rows, (row) => `${row.dataType} ${row.rank}`).values()].filter(works).map(([row]) => row);
  const [values, others] = [new Set(present(working, key)), new Set(present(working, otherKey))];
  return present(rows.filter((row) => !values.has(row[key]) && others.has(row[otherKey])), key);
}

// Returns the cases that a cell counts, and that a click on it lists.
function listedCases(rows) {
  const problems = rows.filter(isProblem);
  return problems.length && !form.elements.status.value ? problems : rows;
}

// Returns a cell that counts `rows`, and takes its colour from `own`.
function colouredCell(rows = [], own = rows) {
  if (!rows.length) return element("td", {});
  const problems = own.filter(isProblem);
  const worst = worstStatus(problems.length ? problems : own) ?? "";
  const isMixed = !problems.length && worst === "pass" && own.some(isDeclined);
  const isCounted = rows.some(isProblem) || form.elements.status.value;
  const text = isCounted ? listedCases(rows).length : worst === "pass" ? "" : "\u2013";
  return element("td", { className: isMixed ? "partial" : worst, title: describeCounts(rows) }, text);
}

function register(node, name, rows, wholeRow, note = "") {
  node.tabIndex = -1;
  if (!rows.length) return node;
  node.title = node.ariaLabel = `${name}: ${describeCounts(rows)}. ${note}`.trim();
  node.dataset.cell = name;
  matrixCells.set(name, { node, rows, wholeRow, note });
  return node;
}

// Returns the cell of one data type or rank. Cases that a limit of the other kind explains do not colour it, since they
// say nothing about this column. It still counts them, and if they are its only failures it has a mark in its corner.
function matrixCell(name, wholeRow, key, value, limits) {
  const rows = wholeRow.filter((row) => row[key] === value);
  const limitOf = (row) => (limits.includes(value) ? undefined : [row.dataType, row.rank].find((x) => limits.includes(x)));
  const own = rows.filter((row) => limitOf(row) === undefined);
  const others = rows.filter((row) => limitOf(row) !== undefined && isFailure(row));
  const node = colouredCell(rows, own.length || others.length ? own : rows);
  const isMarked = others.length > 0 && !own.some(isFailure);
  node.classList.toggle("elsewhere", isMarked);
  const cause = key === "rank" ? "a data type that fails at every rank" : "a rank that fails for every data type";
  const note = `Its failures come from ${cause}: ${distinct(others.map(limitOf)).map(columnName).join(", ")}.`;
  return register(node, `${name}, ${columnName(value) ?? "invalid graphs"}`, rows, wholeRow, isMarked ? note : "");
}

const spaced = (cells) => (cells[0]?.classList.add("first"), cells);

function matrixRow(subject, run, rows, dataTypes, ranks) {
  const name = runPrefix(run) + subject;
  const label = about.extensions.includes(subject) ? `${name} (extension)` : name;
  const limits = [...limitsOf(rows, "dataType", "rank"), ...limitsOf(rows, "rank", "dataType")];
  const cells = (key, values) => values.map((value) => matrixCell(name, rows, key, value, limits));
  return element("tr", {},
    register(element("th", { scope: "row" }, label), name, rows, rows),
    ...cells("dataType", dataTypes), ...spaced(cells("rank", ranks)), ...spaced(cells("dataType", [null])));
}

// Returns a table of one row's cases, with a cell for each pair of a data type and a rank.
function drawBreakdown(rows) {
  const ranks = ranksOf(rows);
  const line = (type) => element("tr", {}, element("th", { scope: "row" }, type),
    ...ranks.map((rank) => colouredCell(rows.filter((row) => row.dataType === type && row.rank === rank))));
  return element("table", { className: "matrix" }, tableRow("th", ["rank", ...ranks]), ...dataTypesOf(rows).map(line));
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
  const [dataTypes, ranks] = [dataTypesOf(rows), ranksOf(rows)];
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

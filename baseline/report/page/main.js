// Draws the header, and connects the user's actions to redrawing.

function drawMeasured(tables) {
  const table = (rows) => element("table", { className: "measured" }, ...rows.map((cells, i) => tableRow(i ? "td" : "th", cells)));
  return lazyDetails(["Measurements of the engine's arithmetic"], (node) => node.append(...tables.map(table)));
}

function drawRuns() {
  about.runs.forEach((run, i) => {
    const rows = cases.filter((row) => row.run === i);
    const count = (test) => rows.filter(test).length;
    const [fresh, known] = [count((row) => row.group.isNew), count((row) => row.group.isKnown)];
    const allowed = count(isProblem) - fresh - known;
    const problems = `${counted(fresh, "new failure")}, ${known} known, ${counted(allowed, "difference")} that the spec allows`;
    byId("runs").append(element("div", {},
      element("b", {}, runPrefix(i) + run.title), " ",
      ...statusCounts(rows).flatMap(([status, text]) => [chip(status, text), " "]),
      ...(run.scope ? [element("p", { className: "scope" }, element("b", {}, "Not a whole run: "), run.scope)] : []),
      quiet([problems, run.judged].filter(Boolean).join(". ")),
      ...(run.stopped ? [element("pre", {}, `Incomplete: ${run.stopped}`)] : []),
      ...(run.measured.length ? [drawMeasured(run.measured)] : [])));
  });
}

let filtered = [];
let drawnList = null;

// Returns the part of the URL that decides which cases are listed.
const listKey = () => JSON.stringify(["cell", ...Object.keys(FILTERS)].map((name) => view().get(name)));

function drawList() {
  const name = view().get("cell");
  const cell = matrixCells.get(name);
  markSelected(cell?.node);
  byId("cell").hidden = !name;
  byId("cell").textContent = `Only ${name} \u2715`;
  const hasBreakdown = cell?.wholeRow.some((row) => row.rank !== null && isProblem(row));
  byId("breakdown").replaceChildren(...(hasBreakdown ? [quiet(cell.note), drawBreakdown(cell.wholeRow)] : []));
  const listed = name ? listedCases(cell?.rows ?? []) : filtered.filter((row) => form.elements.status.value || isProblem(row));
  drawGroups(listed);
  if (!listed.length) byId("groups").append(...explainEmptyList(name));
  drawnList = listKey();
}

function explainEmptyList(cellName) {
  if (!filtered.length || cellName) return [quiet(`No case${cellName ? " of this cell" : ""} matches the search and the filters.`)];
  const showAll = () => {
    remember({ status: "all" });
    draw();
    byId("groups-title").focus();
  };
  return [quiet(`No problems among these cases: ${describeCounts(filtered)}.`), button("List them", showAll)];
}

function draw() {
  showFilters();
  filtered = filteredCases();
  drawMatrix(filtered);
  drawList();
}

function drawFromAddress() {
  draw();
  firstOpenCase()?.scrollIntoView();
}

function openCell(name) {
  remember({ cell: name, groups: "", case: "" });
  drawList();
  const title = byId("groups-title");
  const isBelow = title.offsetLeft <= matrix.closest("section").offsetLeft;
  if (isBelow) title.focus({ preventScroll: true });
  if (isBelow || title.getBoundingClientRect().top < 0) title.scrollIntoView();
}

// These filters choose which results to see, so they keep the chosen cell. The others choose other cases instead of it.
const KEEPING_THE_CELL = ["status", "novelty", "level"];

// Typing makes one entry in the history, not one for each key, unless it ends with the text that it started from.
let [typedAt, typedFrom] = [null, null];
form.oninput = ({ target }) => {
  const isTyping = target.name === "text";
  const replace = isTyping && typedAt === location.hash && target.value !== typedFrom;
  if (!replace) typedFrom = view().get("text") ?? "";
  const cell = KEEPING_THE_CELL.includes(target.name) && view().get("cell");
  remember({ ...chosenFilters(), cell }, { replace, from: new URLSearchParams() });
  typedAt = isTyping ? location.hash : null;
  draw();
};
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  remember({}, { from: new URLSearchParams() });
  draw();
};
byId("cell").onclick = () => {
  remember({ cell: "", groups: "", case: "" });
  drawList();
  byId("groups-title").focus();
};
addEventListener("popstate", () => {
  if (listKey() !== drawnList || !reopen()) drawFromAddress();
});

drawRuns();
fillFilters();
listenToMatrix(openCell);
drawFromAddress();

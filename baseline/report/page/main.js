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
    const advisory = count(isProblem) - fresh - known;
    const problems = `${counted(fresh + known + advisory, "problem")}: ${fresh} new, ${known} known, ${advisory} advisory`;
    byId("runs").append(element("div", {},
      element("b", {}, runPrefix(i) + run.title), " ",
      ...(run.scope ? [chip("scope", run.scope), " "] : []),
      ...statusCounts(rows).flatMap(([status, text]) => [chip(status, text), " "]),
      element("p", { className: "quiet" }, [problems, run.judged].filter(Boolean).join(". ")),
      ...(run.stopped ? [element("pre", {}, `Incomplete: ${run.stopped}`)] : []),
      ...(run.measured.length ? [drawMeasured(run.measured)] : [])));
  });
}

let filtered = [];

function drawList() {
  const name = view().get("cell");
  const cell = matrixCells.get(name);
  markSelected(cell?.node);
  byId("cell").hidden = !cell;
  byId("cell").textContent = `Only ${name} \u2715`;
  drawGroups(cell?.rows ?? (form.elements.status.value ? filtered : filtered.filter(isProblem)));
}

function draw() {
  showFilters();
  filtered = filteredCases();
  drawMatrix(filtered);
  drawList();
}

function drawFromAddress() {
  draw();
  document.querySelector(".case[open]")?.scrollIntoView();
}

function openCell(name) {
  remember({ cell: name, case: "" });
  drawList();
  const title = byId("groups-title");
  const isBelow = title.offsetLeft <= matrix.closest("section").offsetLeft;
  if (isBelow) title.focus({ preventScroll: true });
  if (isBelow || title.getBoundingClientRect().top < 0) title.scrollIntoView();
}

// Typing makes one entry in the history, not one for each key.
let typedAt = null;
form.oninput = ({ target }) => {
  const isTyping = target.name === "text";
  remember(chosenFilters(), { replace: isTyping && typedAt === location.hash, from: new URLSearchParams() });
  typedAt = isTyping ? location.hash : null;
  draw();
};
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  remember({}, { from: new URLSearchParams() });
  draw();
};
byId("cell").onclick = () => {
  remember({ cell: "" });
  drawList();
  byId("groups-title").focus();
};
addEventListener("popstate", drawFromAddress);

drawRuns();
fillFilters();
listenToMatrix(openCell);
drawFromAddress();

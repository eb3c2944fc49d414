"use strict";
// Text from fixtures and backends enters the page only as text nodes and attribute values.

const PAGE_SIZE = 50;
const SEVERITY = ["crash", "timeout", "fail", "invalid", "missing", "differs", "pass", "unsupported"];
const byId = (id) => document.getElementById(id);
const about = JSON.parse(byId("about").textContent);
const form = byId("filters");
const linesOf = (id) => byId(id).textContent.split("\n").slice(0, -1);

const cases = about.runs.flatMap((_, run) =>
  linesOf(`rows-${run}`).map((line, position) => {
    const row = { run, position };
    JSON.parse(line).forEach((value, i) => (row[about.columns[i]] = value));
    row.searchable = `${row.name} ${row.cause ?? ""} ${row.known ?? ""}`.toLowerCase();
    return row;
  }));
const detailLines = [];
const distinct = (values) => [...new Set(values)].filter((value) => value !== null);
const ranks = distinct(cases.map((row) => row.rank)).sort((a, b) => a - b);
const dataTypes = about.dataTypes.filter((type) => cases.some((row) => row.dataType === type));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function groupBy(rows, keysOf) {
  const groups = new Map();
  for (const row of rows) {
    for (const key of keysOf(row)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(row);
    }
  }
  return groups;
}

const byStatus = (rows) => groupBy(rows, (row) => [row.status]);
const chip = (status, text) => element("span", { className: `chip ${status}` }, text);
const runLetter = (run) => (about.runs.length > 1 ? `${String.fromCharCode(65 + run)}: ` : "");

function measuredTables(tables) {
  const row = (cells, i) => element("tr", {}, ...cells.map((cell) => element(i ? "td" : "th", {}, cell)));
  const fill = (node) => node.append(...tables.map((rows) => element("table", { className: "measured" }, ...rows.map(row))));
  return lazyDetails(["What the engine was measured to do"], fill);
}

function drawRuns() {
  about.runs.forEach((run, i) => {
    const statuses = byStatus(cases.filter((row) => row.run === i));
    const chips = about.statuses.filter((s) => statuses.has(s)).map((s) => chip(s, `${statuses.get(s).length} ${s}`));
    const stopped = run.stopped ? [element("pre", {}, `Incomplete: ${run.stopped}`)] : [];
    const judged = element("small", {}, ` ${run.judged}`);
    byId("runs").append(element("div", {}, element("b", {}, runLetter(i) + run.title), " ", ...chips, judged, ...stopped));
    if (run.measured.length) byId("runs").append(measuredTables(run.measured));
  });
}

function fillFilters() {
  const choices = {
    status: ["All failures", about.statuses],
    operator: ["All operators", distinct(cases.flatMap((row) => row.operators)).sort()],
    dataType: ["All data types", dataTypes],
    rank: ["All ranks", ranks],
    level: ["All levels", distinct(cases.map((row) => row.level)).sort()],
  };
  for (const [name, [all, values]] of Object.entries(choices)) {
    form.elements[name].append(new Option(all, ""), ...values.map((value) => new Option(value, value)));
  }
}

const chosen = (name) => form.elements[name].value;

function matching(names) {
  const text = chosen("text").toLowerCase();
  const tests = names.filter(chosen).map((name) => {
    const value = chosen(name);
    return name === "operator" ? (row) => row.operators.includes(value) : (row) => String(row[name]) === value;
  });
  return cases.filter((row) => row.searchable.includes(text) && tests.every((test) => test(row)));
}

function clickable(node, filters) {
  node.tabIndex = 0;
  node.onclick = () => {
    for (const name of ["operator", "dataType", "rank", "status"]) form.elements[name].value = filters[name] ?? "";
    drawGroups();
  };
  node.onkeydown = (event) => event.key === "Enter" && node.click();
  return node;
}

function matrixCell(rows, filters) {
  if (!rows) return element("td", {});
  const statuses = byStatus(rows);
  const worst = SEVERITY.find((status) => statuses.has(status));
  const quiet = worst === "pass" || worst === "unsupported";
  const className = worst === "pass" && statuses.has("unsupported") ? "partial" : worst;
  const title = [...statuses].map(([status, members]) => `${members.length} ${status}`).join(", ");
  const text = quiet ? (worst === "pass" ? "" : "\u2013") : statuses.get(worst).length;
  const status = !quiet ? "" : statuses.has("unsupported") ? "unsupported" : "pass";
  return clickable(element("td", { className, title }, text), { ...filters, status });
}

// A data type that is declined at every rank says nothing about ranks, and the other way round.
function cellsBy(key, otherKey, rows) {
  const declined = (row) => row.status === "unsupported" || row.status === "missing";
  const running = new Set(rows.filter((row) => !declined(row)).map((row) => row[otherKey]));
  const cells = groupBy(rows, (row) => [row[key]]);
  for (const [value, members] of cells) {
    const telling = members.filter((row) => running.has(row[otherKey]));
    if (telling.length) cells.set(value, telling);
  }
  return cells;
}

function drawMatrix() {
  // A graph of several operators would blame them all for the fault of one, so it has its own row.
  const rowOf = (row) => [row.operators.length === 1 ? row.operators[0] : "(graphs)"];
  const byOperator = groupBy(matching(["level"]), rowOf);
  const gap = () => element("td", { className: "gap" });
  const short = (type) => type.replace("float", "f").replace("uint", "u").replace("int", "i");
  const titles = element("tr", {}, element("th", {}));
  const heads = element("tr", {}, element("th", {}));
  about.runs.forEach((_, run) => {
    titles.append(element("th", { colSpan: dataTypes.length || 1 }, `${runLetter(run)}data type`), gap());
    titles.append(element("th", { colSpan: ranks.length || 1 }, `${runLetter(run)}rank`), gap(), element("th", {}), gap());
    heads.append(...dataTypes.map((type) => element("th", { title: type }, short(type))), gap());
    heads.append(...ranks.map((rank) => element("th", {}, rank)), gap());
    heads.append(element("th", { title: "Graphs that must be refused" }, "err"), gap());
  });
  const body = element("tbody", {});
  for (const name of [...byOperator.keys()].sort()) {
    const operator = name === "(graphs)" ? "" : name;
    const label = about.extensions.includes(name) ? `${name} (extension)` : name;
    const line = element("tr", {}, clickable(element("th", {}, label), { operator }));
    about.runs.forEach((_, run) => {
      const rows = byOperator.get(name).filter((row) => row.run === run);
      const byType = cellsBy("dataType", "rank", rows);
      const byRank = cellsBy("rank", "dataType", rows);
      line.append(...dataTypes.map((dataType) => matrixCell(byType.get(dataType), { operator, dataType })), gap());
      line.append(...ranks.map((rank) => matrixCell(byRank.get(rank), { operator, rank })), gap());
      line.append(matrixCell(byType.get(null), { operator }), gap());
    });
    body.append(line);
  }
  byId("matrix").replaceChildren(element("thead", {}, titles, heads), body);
}

function lazyDetails(summary, fill) {
  const node = element("details", {}, element("summary", {}, ...summary));
  node.addEventListener("toggle", () => fill(node), { once: true });
  return node;
}

function appendInPages(parent, items, draw, start = 0) {
  parent.append(...items.slice(start, start + PAGE_SIZE).map(draw));
  const left = items.length - start - PAGE_SIZE;
  if (left > 0) {
    const more = element("button", { type: "button" }, `Show more (${left} left)`);
    more.onclick = () => (more.remove(), appendInPages(parent, items, draw, start + PAGE_SIZE));
    parent.append(more);
  }
}

function locationOf(index, shape) {
  const coordinates = [];
  for (const size of [...shape].reverse()) {
    coordinates.unshift(index % size);
    index = Math.floor(index / size);
  }
  return `[${coordinates.join(", ")}]`;
}

function drawOutput(output) {
  const row = (tag, cells, className = "") =>
    element("tr", { className }, ...cells.map((cell) => element(tag, {}, String(cell ?? ""))));
  const rows = output.expected.map((value, i) =>
    row("td", [locationOf(output.start + i, output.shape), value, output.got[i]], output.wrong.includes(i) ? "wrong" : ""));
  const part = output.size > rows.length ? `, ${rows.length} of ${output.size} elements` : "";
  const got = output.gotType && output.gotType !== output.type ? `, but got ${output.gotType}` : "";
  return [
    element("h4", {}, `Output ${output.name}: ${output.type}${got}${part}`),
    element("div", { className: "values" }, element("table", {}, row("th", ["location", "expected", "got"]), ...rows)),
  ];
}

function fillCase(node, row) {
  detailLines[row.run] ??= linesOf(`details-${row.run}`);
  const { message, rerun, detail } = JSON.parse(detailLines[row.run][row.position] || "{}");
  const section = (title, text) => node.append(element("h4", {}, title), element("pre", {}, text));
  node.append(element("pre", {}, message ?? row.status));
  if (row.judged !== null && row.judged < 1) section("Judged", `${Math.floor(row.judged * 100)}% of the output elements`);
  if (row.known !== null) section("Known", row.known || "No reason given");
  if (detail) {
    section("Graph", detail.graph.join("\n"));
    for (const input of detail.inputs) {
      const rest = input.size - input.values.length;
      section(`Input ${input.name}: ${input.type}`, input.values.join(", ") + (rest ? `, \u2026 ${rest} more` : ""));
    }
    node.append(...detail.outputs.flatMap(drawOutput));
  }
  if (rerun) section("Rerun", rerun);
  for (const values of node.querySelectorAll(".values")) {
    values.scrollTop = (values.querySelector(".wrong")?.offsetTop ?? 0) - 60;
  }
}

// What the failing cases share, and the operator's passing cases do not, hints at the cause.
function sharedTraits(rows, operators) {
  const passing = cases.filter((row) => row.run === rows[0].run && row.status === "pass" && operators.has(row.operators[0]));
  const traits = [];
  const types = distinct(rows.map((row) => row.dataType));
  if (types.length && types.length <= 3 && passing.some((row) => row.dataType && !types.includes(row.dataType))) {
    traits.push(`only ${types.join(", ")}`);
  }
  const lowest = Math.min(...distinct(rows.map((row) => row.rank)));
  if (lowest > 4 && lowest < Infinity) traits.push(`from rank ${lowest}`);
  const words = rows.map((row) => new Set(row.name.split(" ")));
  const options = [...words[0]].filter((word) => word.includes("=") && words.every((set) => set.has(word)));
  return rows.length > 2 ? [...traits, ...options] : traits;
}

function drawGroup(rows) {
  const [{ run, status, cause, known }] = rows;
  const operators = distinct(rows.flatMap((row) => row.operators));
  const named = operators.slice(0, 4).join(", ") + (operators.length > 4 ? ` and ${operators.length - 4} more` : "");
  const traits = [known === null ? "" : "known", ...sharedTraits(rows, new Set(operators))].filter(Boolean);
  const summary = [chip(status, `${runLetter(run)}${rows.length} ${status}`), element("b", {}, named)];
  summary.push(` ${known || cause || ""} `, element("small", {}, traits.join(" \u00b7 ")));
  return lazyDetails(summary, (node) =>
    appendInPages(node, rows, (row) => lazyDetails([row.name], (inner) => fillCase(inner, row))));
}

function causeKey(row) {
  // Wrong values belong to an operator; one error message or one known reason may span many.
  const spans = row.known || ["crash", "missing", "unsupported", "invalid"].includes(row.status) || row.cause?.includes(":");
  return [JSON.stringify([row.run, row.status, row.known || row.cause, row.known === null, spans || row.operators])];
}

function drawGroups() {
  const status = chosen("status");
  const isFailure = (row) => (row.status === "pass" ? row.cause !== null : row.status !== "unsupported");
  const rows = matching(["status", "operator", "dataType", "rank", "level"]).filter((row) => status || isFailure(row));
  const order = ([row]) => SEVERITY.indexOf(row.status) + (row.known === null ? 0 : SEVERITY.length);
  const groups = [...groupBy(rows, causeKey).values()].sort((a, b) => order(a) - order(b) || b.length - a.length);
  const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  byId("groups-title").textContent = `${count(rows.length, status ? "case" : "failure")} in ${count(groups.length, "group")}`;
  byId("groups").replaceChildren();
  appendInPages(byId("groups"), groups, drawGroup);
}

function draw() {
  drawMatrix();
  drawGroups();
}

drawRuns();
fillFilters();
draw();
form.oninput = draw;
form.onreset = () => setTimeout(draw);
form.onsubmit = (event) => event.preventDefault();

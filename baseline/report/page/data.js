// Reads the results that are embedded in the page. A "row" is one case of one run.

const about = JSON.parse(byId("about").textContent);
const linesOf = (id) => byId(id).textContent.split("\n").slice(0, -1);
const severalRuns = about.runs.length > 1;
const letterOf = (run) => String.fromCharCode(65 + run);
const runPrefix = (run) => (severalRuns ? `${letterOf(run)}: ` : "");

about.runs.forEach(({ groups }, run) => groups.forEach((group, index) => Object.assign(group, { run, index })));
const sharedTexts = about.runs.map((_, run) => JSON.parse(byId(`shared-${run}`).textContent));
const cases = about.runs.flatMap(({ groups }, run) =>
  linesOf(`rows-${run}`).map((line, position) => {
    const [name, columns] = JSON.parse(line);
    const row = { run, position, name };
    JSON.parse(sharedTexts[run][columns]).forEach((value, i) => (row[about.columns[i]] = value));
    row.group = groups[row.group];
    return row;
  }));
const rowsByName = groupBy(severalRuns ? cases : [], (row) => row.name);
const onOtherRuns = (row) => (rowsByName.get(row.name) ?? []).filter((other) => other.run !== row.run);

const isDeclined = (row) => row.status === "unsupported" || row.status === "missing";
const isProblem = (row) => row.group.isNew || !["pass", "unsupported"].includes(row.status);
const isFailure = (row) => isProblem(row) && (row.status !== "differs" || row.group.isNew);
const dataTypesOf = (rows) => about.dataTypes.filter((type) => rows.some((row) => row.dataType === type));
const ranksOf = (rows) => present(rows, "rank").sort((a, b) => a - b);
const worstStatus = (rows) => about.severity.find((status) => rows.some((row) => row.status === status));

function statusCounts(rows) {
  const members = groupBy(rows, (row) => row.status);
  return about.statuses.filter((s) => members.has(s)).map((s) => [s, `${members.get(s).length} ${s}`]);
}
const describeCounts = (rows) => statusCounts(rows).map(([, text]) => text).join(", ");

const detailLines = [];
function detailsOf(row) {
  detailLines[row.run] ??= linesOf(`details-${row.run}`);
  const details = JSON.parse(detailLines[row.run][row.position]);
  return { ...details, ran: details.ran?.map((index) => sharedTexts[row.run][index]) };
}

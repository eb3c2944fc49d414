// The filters, the chosen cell and the opened case. They are kept in the URL's fragment, so that a link, a reload and the
// Back button all restore them.

const form = byId("filters");
const view = () => new URLSearchParams(location.hash.slice(1));

function remember(changes, { replace = false, from = view() } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) from.set(name, value);
    else from.delete(name);
  }
  if (`${from}` !== `${view()}`) history[replace ? "replaceState" : "pushState"](null, "", `#${from}`);
}

// Returns a case's name as it comes back from a URL, which replaces any unpaired surrogate.
const caseKey = (row) => new URLSearchParams({ key: runPrefix(row.run) + row.name }).get("key");
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ");

function searchable(row) {
  const { group } = row;
  return (row.searchable ??= plain([row.name, groupHeading(group), ...row.operators, ...caseTexts(row)].join(" ")));
}

const isWrong = (row) => !isDeclined(row) && row.status !== "pass";
const DISAGREEMENTS = {
  wrong: (row, other) => (isWrong(row) && other.status === "pass") || (row.status === "pass" && isWrong(other)),
  status: (row, other) => row.status !== other.status,
};

const FILTERS = {
  engine: (row, value) => letterOf(row.run) === value,
  status: (row, value) => value === "all" || row.status === value,
  novelty: (row, value) => (value === "new" ? row.group.isNew : row.group.isKnown),
  operator: (row, value) => row.operators.includes(value),
  dataType: (row, value) => row.dataType === value,
  rank: (row, value) => String(row.rank) === value,
  level: (row, value) => row.level === value,
  disagree: (row, value) => onOtherRuns(row).some((other) => DISAGREEMENTS[value](row, other)),
  text: (row, value) => searchable(row).includes(plain(value).trim()),
};

function fillFilters() {
  const same = (values) => values.map((value) => [value, value]);
  const present = (key) => distinct(cases.map((row) => row[key]));
  const choices = {
    engine: ["All engines", about.runs.map((run, i) => [runPrefix(i) + run.title, letterOf(i)])],
    status: ["All problems", [["All cases", "all"], ...same(about.statuses)]],
    novelty: ["New and known", same(["new", "known"])],
    operator: ["All operators", same(distinct(cases.flatMap((row) => row.operators)).sort())],
    dataType: ["All data types", same(about.dataTypes.filter((type) => cases.some((row) => row.dataType === type)))],
    rank: ["All ranks", same(present("rank").sort((a, b) => a - b))],
    level: ["All levels", same(present("level").sort())],
    disagree: ["Agreeing or not", [["One passes, another is wrong", "wrong"], ["Statuses differ", "status"]]],
  };
  for (const [name, [all, options]] of Object.entries(choices)) {
    form.elements[name].append(new Option(all, ""), ...options.map(([text, value]) => new Option(text, value)));
  }
  form.elements.engine.hidden = form.elements.disagree.hidden = !severalRuns;
}

// Sets the form from the URL. A value that this report does not offer is ignored.
function showFilters() {
  for (const name in FILTERS) {
    const [field, value] = [form.elements[name], view().get(name) ?? ""];
    if (field.value !== value) field.value = value;
    if (field.selectedIndex < 0) field.value = "";
  }
}

const chosenFilters = () => Object.fromEntries(Object.keys(FILTERS).map((name) => [name, form.elements[name].value]));

function filteredCases() {
  const chosen = Object.entries(chosenFilters()).filter(([, value]) => value);
  return cases.filter((row) => chosen.every(([name, value]) => FILTERS[name](row, value)));
}

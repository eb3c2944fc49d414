// The filters, the chosen cell, and the open groups and cases. They are kept in the URL's fragment, so that a link, a
// reload and the Back button all restore them.

const form = byId("filters");
const view = () => new URLSearchParams(location.hash.slice(1));

// Adds a step to the history. Each value of `changes` is a string or a list of them, and an empty one removes its name.
function remember(changes, { replace = false, from = view() } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    from.delete(name);
    for (const item of value ? [value].flat() : []) from.append(name, item);
  }
  if (`${from}` !== `${view()}`) history[replace ? "replaceState" : "pushState"](null, "", `#${from}`);
}

// Returns a case's name as it comes back from a URL, which replaces any unpaired surrogate.
const caseKey = (row) => new URLSearchParams({ key: runPrefix(row.run) + row.name }).get("key");
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ");

// A group's list of operators is left out, or a search for one operator would find the cases of the others.
function searchable(row) {
  const labels = () => [row.name, row.status, ...row.operators, row.dataType, row.rank === null ? "" : `rank ${row.rank}`];
  return (row.searchable ??= plain([...labels(), row.group.title, groupNotes(row.group), ...caseTexts(row)].join(" | ")));
}

// Splits a search into words, each of which a case must have. A quoted phrase stays whole, and so does "rank 7".
const searchTerms = (text) => [...plain(text).matchAll(/"([^"]*)"?|rank \d+|\S+/g)].map(([word, phrase]) => phrase ?? word);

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
  text: (row, value) => searchTerms(value).every((term) => searchable(row).includes(term)),
};

function fillFilters() {
  const same = (values) => values.map((value) => [value, value]);
  const choices = {
    engine: ["All engines", about.runs.map((run, i) => [runPrefix(i) + run.title, letterOf(i)])],
    status: ["All problems", [["All cases", "all"], ...same(about.statuses)]],
    novelty: ["New and known", same(["new", "known"])],
    operator: ["All operators", same(distinct(cases.flatMap((row) => row.operators)).sort())],
    dataType: ["All data types", same(dataTypesOf(cases))],
    rank: ["All ranks", same(ranksOf(cases))],
    level: ["All levels", same(present(cases, "level").sort())],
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

// Draws the list of cases, grouped by cause, and the details of an opened case.

// Returns why a case with the status `differs` is not a failure, or null for any other status.
function whyAllowed(row) {
  if (row.status !== "differs") return null;
  const { advisory } = detailsOf(row);
  const point = Object.hasOwn(about.openPoints, advisory) ? about.openPoints[advisory] : "the point that this tests";
  return `${row.group.isNew ? "It counts only because the run is strict" : "Not a failure"}: the spec leaves open ${point}.`;
}

// Returns what a case's status rests on: the message, or for a pass, what was compared.
function outcomeOf(row, { message, elements, worst }) {
  if (message || row.status !== "pass") return message ?? row.status;
  if (!elements) return row.dataType === null ? "pass: the graph is invalid, and the backend refused it" : "pass";
  const error = worst ? `; the worst error is ${+worst.error.toPrecision(3)} ULP, allowed ${+worst.allowed.toPrecision(3)}` : "";
  return `pass: ${counted(elements, "output element")} compared${error}`;
}

// Returns the [title, text] pairs that an opened case shows below its message.
function sectionsOf(row, { ran, detail, shrunk }) {
  const sections = [];
  if (row.judged !== null && row.judged < 1) {
    const share = Math.ceil((1 - row.judged) * 100);
    sections.push(["Note", `For ${share}% of the output elements, the allowed error is too large to reveal a fault.`]);
  }
  if (row.known !== null) sections.push(["Known", row.known || "No reason given"]);
  if (ran) sections.push(["Inputs, graph and outputs", ran.join("\n")]);
  if (shrunk) {
    const inputs = shrunk.detail.inputs.map((input) => `${input.name}: ${input.type} = ${valuesOf(input)}`);
    sections.push(["The same failure, shrunk", [...inputs, ...shrunk.detail.graph, shrunk.message].join("\n")]);
  }
  if (detail) sections.push(["Graph", detail.graph.join("\n")]);
  for (const input of detail?.inputs ?? []) sections.push([`Input ${input.name}: ${input.type}`, valuesOf(input)]);
  return sections;
}

const valuesOf = ({ values, size }) => values.join(", ") + (size > values.length ? `, \u2026 ${size - values.length} more` : "");

// Returns the texts that an opened case shows, for the search.
function caseTexts(row) {
  const details = detailsOf(row);
  const outputs = (details.detail?.outputs ?? []).flatMap((output) => outputTexts(output, row.status));
  return [whyAllowed(row), outcomeOf(row, details), ...sectionsOf(row, details).flat(), ...outputs, details.rerun];
}

function drawRerun(command) {
  const text = element("pre", {}, command);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      // A page served over plain HTTP, or in a frame, is not given the clipboard.
      getSelection().selectAllChildren(text);
      copy.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it";
    }
  });
  return [element("h4", {}, "Rerun"), element("div", { className: "rerun" }, text, copy)];
}

function drawOtherRuns(row) {
  const others = onOtherRuns(row);
  const lines = about.runs.flatMap(({ title }, run) => {
    if (run === row.run) return [];
    const other = others.find((item) => item.run === run);
    if (!other) return element("p", {}, `${runPrefix(run)}${title} did not run this case`);
    const href = `#${new URLSearchParams({ status: "all", text: `"${other.name.split('"')[0]}"`, case: caseKey(other) })}`;
    const message = (detailsOf(other).message ?? "").split("\n")[0];
    return element("p", {}, chip(other.status, other.status), " ", element("a", { href }, runPrefix(run) + title), ` ${message}`);
  });
  return severalRuns ? [element("h4", {}, "On other engines"), element("div", { className: "others" }, ...lines)] : [];
}

function fillCase(node, row) {
  const details = detailsOf(row);
  if (whyAllowed(row)) node.append(element("p", { className: "allowed" }, whyAllowed(row)));
  node.append(element("pre", {}, outcomeOf(row, details)), ...(details.rerun ? drawRerun(details.rerun) : []), ...drawOtherRuns(row));
  for (const [title, text] of sectionsOf(row, details)) node.append(element("h4", {}, title), element("pre", {}, text));
  node.append(...(details.detail?.outputs ?? []).flatMap((output) => drawOutput(output, row.status)));
}

const groupKey = ({ run, index }) => letterOf(run) + index;
const drawn = (kind, state = "") => [...document.querySelectorAll(`.${kind}${state}`)];
const keysOf = (nodes) => nodes.map((node) => node.dataset.key);
const isCaseOpen = (key) => view().getAll("case").includes(key);
const firstOpenCase = () => document.querySelector(".group[open] .case[open]");

// Until the user opens or closes something, the URL names no group, and a group is open `byDefault`: if it is
// the only one, or holds the case that a link names.
const isGroupOpen = (key, byDefault) => (view().has("groups") ? view().get("groups").split(".").includes(key) : byDefault);

// Returns the <details> of a group or a case. Opening or closing it is a step in the history, so Back undoes just that.
function rememberedDetails(className, key, summary, fill, isOpen) {
  const node = Object.assign(lazyDetails(summary, fill, isOpen), { className });
  node.dataset.key = key;
  node.firstChild.onclick = (event) => {
    event.preventDefault();
    node.open = !node.open;
    remember({ groups: keysOf(drawn("group", "[open]")).join(".") || "none", case: keysOf(drawn("case", "[open]")) });
  };
  return node;
}

// Opens and closes what is drawn, as the URL says. Returns false if the URL names something that is not drawn.
function reopen() {
  for (const node of drawn("case")) node.open = isCaseOpen(node.dataset.key);
  for (const node of drawn("group")) {
    node.open = isGroupOpen(node.dataset.key, drawn("group").length === 1 || node.querySelector(".case[open]") !== null);
  }
  const keys = ["none", ...keysOf([...drawn("group"), ...drawn("case")])];
  return [...(view().get("groups")?.split(".") ?? []), ...view().getAll("case")].every((key) => keys.includes(key));
}

const drawCase = (row) => rememberedDetails("case", caseKey(row), [row.name], (node) => fillCase(node, row), isCaseOpen(caseKey(row)));
const lastOpenCase = (rows) => (view().has("case") ? rows.findLastIndex((row) => isCaseOpen(caseKey(row))) : -1);

function groupNotes({ isNew, isKnown, hints }) {
  return [isNew ? "new" : isKnown && "known", hints.length && `all have: ${hints.join(", ")}`].filter(Boolean).join(" \u00b7 ");
}

// A group's title and hints describe all of its cases, including those that the filters hide.
function drawGroup({ rows, group, isOpen }) {
  const whole = rows.length < group.count ? `${group.count} without the filters` : "";
  const summary = [chip(group.status, `${runPrefix(group.run)}${rows.length} ${group.status}`), " ", element("b", {}, group.subjects)];
  summary.push(` ${group.title} `, element("small", {}, [groupNotes(group), whole].filter(Boolean).join(" \u00b7 ")));
  for (const reason of distinct(rows.map(whyAllowed))) summary.push(element("small", { className: "allowed" }, reason));
  const fill = (node) => appendInPages(node, rows, drawCase, { through: lastOpenCase(rows) });
  return rememberedDetails("group", groupKey(group), summary, fill, isOpen);
}

// Draws the groups in the order of their runs' own lists, which are interleaved if there are several. A case that was
// shrunk comes first in its group.
function drawGroups(listed) {
  const members = groupBy(listed.toSorted((a, b) => b.isShrunk - a.isShrunk), (row) => row.group);
  const tier = (group) => (group.isNew ? 0 : group.isKnown ? 2 : 1);
  const groups = [...members]
    .sort(([a], [b]) => tier(a) - tier(b) || a.index - b.index)
    .map(([group, rows]) => ({ group, rows, isOpen: isGroupOpen(groupKey(group), members.size === 1 || lastOpenCase(rows) >= 0) }));
  const counts = listed.length ? `: ${describeCounts(listed)}` : "";
  byId("groups-title").textContent = `${counted(listed.length, "case")} in ${counted(groups.length, "group")}${counts}`;
  byId("groups").replaceChildren();
  appendInPages(byId("groups"), groups, drawGroup, { through: groups.findLastIndex(({ isOpen }) => isOpen) });
}

// Draws the list of cases, grouped by cause, and the details of an opened case.

// Returns the [title, text] pairs that an opened case shows below its message.
function sectionsOf(row, detail) {
  const sections = [];
  if (row.judged !== null && row.judged < 1) {
    const share = Math.ceil((1 - row.judged) * 100);
    sections.push(["Note", `For ${share}% of the output elements, the allowed error is too large to reveal a fault.`]);
  }
  if (row.known !== null) sections.push(["Known", row.known || "No reason given"]);
  if (detail) sections.push(["Graph", detail.graph.join("\n")]);
  for (const input of detail?.inputs ?? []) {
    const rest = input.size - input.values.length;
    sections.push([`Input ${input.name}: ${input.type}`, input.values.join(", ") + (rest ? `, \u2026 ${rest} more` : "")]);
  }
  return sections;
}

// Returns the texts that an opened case shows, for the search.
function caseTexts(row) {
  const { message, rerun, detail } = detailsOf(row);
  return [message ?? "", ...sectionsOf(row, detail).flat(), ...(detail?.outputs ?? []).flatMap(outputTexts), rerun ?? ""];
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
    const href = `#${new URLSearchParams({ status: "all", text: other.name, case: caseKey(other) })}`;
    const message = (detailsOf(other).message ?? "").split("\n")[0];
    return element("p", {}, chip(other.status, other.status), " ", element("a", { href }, runPrefix(run) + title), ` ${message}`);
  });
  return severalRuns ? [element("h4", {}, "On other engines"), element("div", { className: "others" }, ...lines)] : [];
}

function fillCase(node, row) {
  const { message, rerun, detail } = detailsOf(row);
  node.append(element("pre", {}, message ?? row.status), ...(rerun ? drawRerun(rerun) : []), ...drawOtherRuns(row));
  for (const [title, text] of sectionsOf(row, detail)) node.append(element("h4", {}, title), element("pre", {}, text));
  node.append(...(detail?.outputs ?? []).flatMap(drawOutput));
}

function drawCase(row, isOpen) {
  const node = lazyDetails([row.name], (inner) => fillCase(inner, row), isOpen);
  node.className = "case";
  node.firstChild.onclick = () => {
    if (!node.open) remember({ case: caseKey(row) });
    else if (view().get("case") === caseKey(row)) remember({ case: "" }, { replace: true });
  };
  return node;
}

const groupNotes = ({ isNew, isKnown, hints }) => [...(isNew ? ["new"] : isKnown ? ["known"] : []), ...hints].join(" \u00b7 ");
const groupHeading = (group) => `${group.status} ${group.subjects} ${group.title} ${groupNotes(group)}`;

// A group's title and hints describe all of its cases, including those that the filters hide.
function drawGroup(rows, opened, isOnly) {
  const [{ run, group }] = rows;
  const whole = rows.length < group.count ? `${group.count} without the filters` : "";
  const summary = [chip(group.status, `${runPrefix(run)}${rows.length} ${group.status}`), " ", element("b", {}, group.subjects)];
  summary.push(` ${group.title} `, element("small", {}, [groupNotes(group), whole].filter(Boolean).join(" \u00b7 ")));
  const through = rows.indexOf(opened);
  const fill = (node) => appendInPages(node, rows, (row) => drawCase(row, row === opened), { through });
  return lazyDetails(summary, fill, isOnly || through >= 0);
}

function drawGroups(rows) {
  const order = ([{ group }]) => (group.isNew ? 0 : group.isKnown ? 200 : 100) + about.severity.indexOf(group.status);
  const groups = [...groupBy(rows, (row) => row.group).values()].sort((a, b) => order(a) - order(b) || b.length - a.length);
  const key = view().get("case");
  const opened = key ? rows.find((row) => caseKey(row) === key) : undefined;
  const counts = rows.length ? `: ${describeCounts(rows)}` : "";
  byId("groups-title").textContent = `${counted(rows.length, "case")} in ${counted(groups.length, "group")}${counts}`;
  byId("groups").replaceChildren();
  const through = groups.findIndex((members) => members.includes(opened));
  appendInPages(byId("groups"), groups, (members) => drawGroup(members, opened, groups.length === 1), { through });
  if (!rows.length && !form.elements.status.value) byId("groups").append(quiet('No problems here. "All cases" lists the rest.'));
}

// Draws an output's values, and heat maps of where the wrong ones lie.

// The values of a case with the status `differs` are not wrong, so they get another word and another colour.
const wordFor = (status) => (status === "differs" ? "different" : "wrong");
const COLOURS = { wrong: "220 40 36", different: "190 140 0" };

function locationOf(index, shape) {
  const coordinates = [];
  for (const size of [...shape].reverse()) {
    coordinates.unshift(index % size);
    index = Math.floor(index / size);
  }
  return `[${coordinates.join(", ")}]`;
}

// Returns [index, expected, got, isWrong] for each element that the report holds, with the wrong ones first.
function elementsOf(output) {
  const wrongNearby = new Set(output.wrong);
  const nearby = output.expected.map((value, i) => [output.start + i, value, output.got[i], wrongNearby.has(i)]);
  const elsewhere = (output.wrongElsewhere ?? []).map((item) => [...item, true]);
  return [...nearby, ...elsewhere].sort((a, b) => b[3] - a[3] || a[0] - b[0]);
}

function outputTitle({ name, type, gotType }) {
  return `Output ${name}: ${type}${gotType && gotType !== type ? `, but got ${gotType}` : ""}`;
}

function outputNote(output, elements, word) {
  const listed = elements.filter((item) => item[3]).length;
  const wrong = output.wrongCount ?? listed;
  const part = elements.length < output.size ? ` The table has ${elements.length} of ${output.size} elements.` : "";
  if (!output.gotType) return `The backend gave no values for this output, so there are only the expected ones.${part}`;
  if (output.gotType !== output.type) {
    return `The values were not compared. They are listed in row-major order, and "none" is past the end of what came back.${part}`;
  }
  if (!wrong) return `These values were not found ${word}.${part}`;
  const which = listed < wrong ? `${listed} of them are listed` : "They are listed first";
  return `${wrong} of ${counted(output.size, "element")} ${word}. ${which}; unmarked rows are within their allowance.`;
}

// Draws a heat map. Each row is a string with a digit for each block of elements: 0 if none is wrong, and up to 9 if all are.
function picture(rows, label, height, word) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length, role: "img", ariaLabel: label });
  const context = canvas.getContext("2d");
  rows.forEach((row, y) =>
    [...row].forEach((digit, x) => {
      context.fillStyle = `rgb(${COLOURS[word]} / ${digit === "0" ? 0 : 0.25 + 0.75 * (digit / 9) ** 2})`;
      context.fillRect(x, y, 1, 1);
    }));
  canvas.style.height = `${height}px`;
  return element("figure", {}, canvas, element("figcaption", {}, label));
}

const axisLabel = ({ axis, size, where }, word) => `axis ${axis}, of ${size}: ${word} ${where}`;

function drawErrorMap({ plane, axes }, word) {
  const strips = element("div", {}, ...axes.map((strip) => picture([strip.shades], axisLabel(strip, word), 12, word)));
  if (!plane) return element("div", { className: "places" }, strips);
  const height = Math.max(24, Math.min(240, (240 * plane.rows.length) / plane.rows[0].length));
  const label = `axis ${plane.axes[0]} down, axis ${plane.axes[1]} across; stronger colour is more ${word}`;
  return element("div", { className: "places" }, picture(plane.rows, label, height, word), strips);
}

// Returns a value with a mark on its characters from the first one that `other` does not share.
function markDifference(value, other) {
  const [text, otherText] = [String(value), String(other)];
  let same = 0;
  while (same < text.length && text[same] === otherText[same]) same++;
  return element("span", {}, text.slice(0, same), element("mark", {}, text.slice(same)));
}

function drawOutput(output, status) {
  const [elements, word] = [elementsOf(output), wordFor(status)];
  const columns = output.gotType ? 3 : 2;
  function line([index, expected, got, isWrong]) {
    const pair = isWrong ? [markDifference(expected, got), markDifference(got, expected)] : [expected, got ?? "none"];
    return tableRow("td", [locationOf(index, output.shape), ...pair].slice(0, columns), isWrong ? word : "");
  }
  const table = element("table", {}, tableRow("th", ["location", "expected", "got"].slice(0, columns)));
  const values = element("div", { className: "values", tabIndex: 0, role: "group", ariaLabel: "Values" }, table);
  appendInPages(table, elements, line, { outer: values, size: 512 });
  const places = output.places ? [drawErrorMap(output.places, word)] : [];
  return [element("h4", {}, outputTitle(output)), quiet(outputNote(output, elements, word)), ...places, values];
}

function outputTexts(output, status) {
  const [elements, word] = [elementsOf(output), wordFor(status)];
  const lines = elements.map(([index, expected, got]) => `${locationOf(index, output.shape)} ${expected} ${got ?? ""}`);
  const labels = (output.places?.axes ?? []).map((strip) => axisLabel(strip, word));
  return [outputTitle(output), outputNote(output, elements, word), ...labels, ...lines];
}

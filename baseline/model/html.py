"""One self-contained page, drawn here: it has no script, and holds no tensor."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..failures.result import describe_node
from ..failures.verdict import DECLINED, Status
from ..formats.onnx.importing import Layer
from ..support.files import atomic_text_file
from ..support.text import counted, printable
from .diagnosis import Diagnosis, listed
from .outcome import Blame, ErrorHistogram, Outcome
from .terminal import describe_judged, describe_whole, ranked

_WIDTH, _LEFT, _RIGHT, _TOP, _DECADE = 1100, 84, 16, 22, 17  # of a chart
_OPEN_AT_FIRST = 3


class _Markup(str):
    """Text that is HTML already. Any other is escaped where it enters a tag."""


def _tag(name: str, /, *children: object, **attributes: object) -> _Markup:
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inner = "".join(child if isinstance(child, _Markup) else escape(printable(str(child))) for child in children)
    return _Markup(f"<{name}{listed}>{inner}</{name}>")


def write_html(diagnosis: Diagnosis, report: Mapping[str, Any], engine: str, path: Path) -> None:
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    anchors = {layer: f"blame-{i}" for i, blame in enumerate(ranked(diagnosis)) for layer in blame.layers}
    blames = [_blame(diagnosis, blame, i) for i, blame in enumerate(ranked(diagnosis))]
    body = [
        _header(diagnosis, report, engine),
        _tag("h2", "Each layer's worst error, as a multiple of what is allowed"),
        _chart(diagnosis, anchors, lambda outcome: outcome.over_allowed, (-4, 6), allowed=0),
        _tag("h2", "Each layer's own error, relative to its output"),
        _chart(diagnosis, anchors, lambda outcome: outcome.error, (-9, 0)),
        _tag("h2", "Blamed layers" if blames else "No layer is blamed"),
        *blames,
        _all_layers(diagnosis, anchors),
    ]
    with atomic_text_file(path) as file:
        file.write(page.replace("{{body}}", "\n".join(body)))


def _chip(status: Status, text: str = "") -> _Markup:
    return _tag("span", text or status, class_=f"chip {status}")


def _header(diagnosis: Diagnosis, report: Mapping[str, Any], engine: str) -> _Markup:
    inputs = f"inputs from {report['inputs']}" if "inputs" in report else f"inputs drawn with seed {report['seed']}"
    facts = [engine, inputs, *(f"{name}={size}" for name, size in report["dims"].items())]
    chips = [_chip(status, f"{count} {status}") for status, count in diagnosis.summary.items() if count]
    whole = f"Whole model: {describe_whole(diagnosis.whole)}. " if diagnosis.whole else ""
    judged = describe_judged(diagnosis)
    return _tag(
        "header",
        _tag("h1", report["model"]),
        _tag("p", " · ".join(facts), class_="quiet"),
        _tag("p", *chips, "" if diagnosis.is_complete else "The search was stopped early."),
        _tag("p", whole, judged and f"{judged[0].upper()}{judged[1:]}."),
    )


def _chart(
    diagnosis: Diagnosis,
    anchors: Mapping[Layer, str],
    figure: Callable[[Outcome], float | None],
    decades: tuple[int, int],
    allowed: int | None = None,
) -> _Markup:
    """Depth runs to the right, on a logarithmic scale of error. Exact layers and those that did not run lie below."""
    (lowest, highest), layers = decades, diagnosis.layers
    floor = _TOP + (highest - lowest) * _DECADE
    rows = {"exact": floor + 22, "no output": floor + 40}

    def y_of(decade: float) -> float:
        return round(floor - (min(max(decade, lowest), highest) - lowest) * _DECADE, 1)

    def x_of(place: int) -> float:
        return round(_LEFT + (place - 0.5) / len(layers) * (_WIDTH - _LEFT - _RIGHT), 1)

    def row(y: float, label: str, kind: str = "grid") -> list[_Markup]:
        line = _tag("line", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=y, y2=y, class_=kind)
        return [line, _tag("text", label, x=_LEFT - 8, y=y + 4, text_anchor="end", class_=kind)]

    marks = [mark for label, y in rows.items() for mark in row(y, label)]
    for decade in range(highest, lowest - 1, -2):
        label = ("≥ " if decade == highest else "") + (f"1e{decade}" if decade else "1")
        marks += row(y_of(decade), "allowed", "limit") if decade == allowed else row(y_of(decade), label)
    step = next(size for power in range(9) for n in (1, 2, 5) if len(layers) <= 12 * (size := n * 10**power))
    marks.append(_tag("text", "layer", x=_LEFT - 8, y=floor + 62, text_anchor="end"))
    marks += [
        _tag("text", i, x=x_of(i), y=floor + 62, text_anchor="middle") for i in range(step, len(layers) + 1, step)
    ]
    for place, layer in sorted(enumerate(layers, 1), key=lambda item: item[1] in anchors):  # the blamed on top
        outcome = diagnosis.outcome(layer)
        value = figure(outcome)
        if value is None and outcome.error is not None:  # too many layers together for a bound
            value = figure(diagnosis.alone[layer])
        y = rows["no output"] if value is None else y_of(math.log10(value)) if value else rows["exact"]
        hint = f"{place}. {layer.name} ({layer.op_type}): {outcome.status}" + (f", {value:.2g}" if value else "")
        radius = 5.5 if layer in anchors and outcome.status not in DECLINED else 2.6
        dot = _tag("circle", _tag("title", hint), cx=x_of(place), cy=y, r=radius, class_=outcome.status)
        marks.append(_tag("a", dot, href=f"#{anchors[layer]}") if layer in anchors else dot)
    return _tag("div", _tag("svg", *marks, viewBox=f"0 0 {_WIDTH} {floor + 70}"), class_="scroll")


def _blame(diagnosis: Diagnosis, blame: Blame, rank: int) -> _Markup:
    outcome, layers, tensors = blame.outcome, blame.layers, diagnosis.model.graph.tensors
    together = ", right alone but not together" if len(layers) > 1 else ""
    size = outcome.error_text and f", {outcome.error_text}"
    title = _tag("b", listed([layer.name for layer in layers]))
    operators = _tag("span", f" {listed([layer.op_type for layer in layers])}{together}{size}", class_="quiet")
    nodes = [node for layer in layers for node in layer.nodes][:50]
    computed = {name for node in nodes for name in node.outputs}
    read = dict.fromkeys(name for node in nodes for _, name in node.operands() if name not in computed)
    calls = [f"{name}: {tensors[name].data_type} {list(tensors[name].shape)}" for name in read]
    body = [_tag("pre", outcome.message), _tag("h3", "As WebNN calls")]
    body.append(_tag("pre", "\n".join([*calls, *(describe_node(node)[:1000] for node in nodes)])))
    if outcome.histogram and max(outcome.histogram.shape, default=1) > 1:
        body += [
            _tag("h3", f"Where the error lies, along each axis of {outcome.histogram.output}"),
            _spread(outcome.histogram),
        ]
    if finding := diagnosis.findings.get(layers[0]):
        body.append(_tag("p", "Finding: ", _tag("code", finding)))
    # A browser opens a closed <details> when a link points inside it.
    inside = _tag("div", *body, id=f"blame-{rank}")
    is_open = rank < _OPEN_AT_FIRST and outcome.status not in DECLINED
    return _tag(
        "details", _tag("summary", _chip(outcome.status), title, operators), inside, open="" if is_open else None
    )


def _spread(spread: ErrorHistogram) -> _Markup:
    figures = []
    for axis, (size, shares) in enumerate(zip(spread.shape, spread.by_axis)):
        if size > 1:
            tallest = max(shares) or 1
            bars = [_tag("i", style=f"height:{max(100 * x / tallest, 4 * (x > 1e-6)):.0f}%") for x in shares]
            caption = _tag("figcaption", *(_tag("span", text) for text in (0, f"axis {axis}", size - 1)))
            figures.append(_tag("figure", _tag("div", *bars, class_="bars"), caption))
    return _tag("div", *figures, class_="spread")


def _all_layers(diagnosis: Diagnosis, anchors: Mapping[Layer, str]) -> _Markup:
    def row(cell: str, texts: Iterable[object]) -> _Markup:
        return _tag("tr", *(_tag(cell, text) for text in texts))

    def cells(place: int, layer: Layer) -> Sequence[object]:
        outcome = diagnosis.outcome(layer)
        name = _tag("a", layer.name, href=f"#{anchors[layer]}") if layer in anchors else layer.name
        figures = ("" if x is None else f"{x:.2g}" for x in (outcome.error, outcome.over_allowed))
        judged = f"{math.floor(100 * diagnosis.alone[layer].judged)}%"
        return place, name, layer.op_type, _chip(outcome.status), *figures, judged

    head = row("th", ["", "Layer", "Operator", "Status", "Error", "Over allowed", "Judged"])
    table = _tag("table", head, *(row("td", cells(*item)) for item in enumerate(diagnosis.layers, 1)))
    summary = _tag("summary", _tag("b", f"All {counted(len(diagnosis.layers), 'layer')}"))
    return _tag("details", summary, _tag("div", table, class_="scroll"), class_="all")

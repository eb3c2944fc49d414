"""The HTML report of a search: one self-contained page, with no script and no tensor values."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..failures.result import describe_node
from ..failures.verdict import DECLINED
from ..formats.onnx.importing import Layer
from ..report.templates import write_page
from .diagnosis import Diagnosis, listed
from .outcome import Blame, Outcome
from .terminal import describe_judged, describe_negligible, describe_whole, ranked

TITLE = "Model report"
_WIDTH, _LEFT, _RIGHT, _TOP, _DECADE_HEIGHT = 1100, 84, 16, 22, 17  # of a chart, in pixels
_OPEN_BLAMES = 3  # how many are unfolded when the page loads
_MAX_LISTED_NODES = 50


def write_html(diagnosis: Diagnosis, report: Mapping[str, Any], engine: str, path: Path) -> None:
    """Write the page. `report` is the JSON report, and `engine` the engine's name and version."""
    blames = ranked(diagnosis)
    anchors = {layer: f"blame-{rank}" for rank, blame in enumerate(blames) for layer in blame.layers}
    whole = diagnosis.whole and f"whole model: {describe_whole(diagnosis.whole)}"
    write_page(
        "model/page.html",
        path,
        TITLE,
        diagnosis=diagnosis,
        report=report,
        engine=engine,
        notes=filter(None, [whole, describe_negligible(diagnosis), describe_judged(diagnosis)]),
        over_allowed=_chart(diagnosis, lambda outcome: outcome.over_allowed, -4, 6, allowed=0),
        errors=_chart(diagnosis, lambda outcome: outcome.error, -9, 0),
        blames=[_blame_details(diagnosis, blame, rank) for rank, blame in enumerate(blames)],
        anchors=anchors,
        declined=DECLINED,
    )


def _chart(
    diagnosis: Diagnosis,
    figure: Callable[[Outcome], float | None],
    lowest: int,
    highest: int,
    allowed: int | None = None,
) -> dict[str, Any]:
    """Return the geometry of a plot of `figure` by layer, on a logarithmic scale between two powers of ten.

    Exact layers, and those that gave no output, get rows of their own below the scale. `allowed` marks a power of ten.
    """
    layers, bottom = diagnosis.layers, _TOP + (highest - lowest) * _DECADE_HEIGHT
    exact_y, no_output_y = bottom + 22, bottom + 40

    def y_of(decade: float) -> float:
        return round(bottom - (min(max(decade, lowest), highest) - lowest) * _DECADE_HEIGHT, 1)

    def x_of(number: int) -> float:
        return round(_LEFT + (number - 0.5) / len(layers) * (_WIDTH - _LEFT - _RIGHT), 1)

    def dot(number: int, layer: Layer) -> tuple[int, Layer, float | None, float, float]:
        outcome = diagnosis.outcome(layer)
        value = figure(outcome)
        if value is None and outcome.error is not None:  # too many layers ran together for a bound
            value = figure(diagnosis.alone[layer])
        y = no_output_y if value is None else y_of(math.log10(value)) if value else exact_y
        return number, layer, value, x_of(number), y

    rows: list[tuple[float, str]] = [(exact_y, "exact"), (no_output_y, "no output")]
    for decade in range(highest, lowest - 1, -2):
        label = "allowed" if decade == allowed else f"1e{decade}" if decade else "1"
        rows.append((y_of(decade), f"≥ {label}" if decade == highest else label))
    step = next(size for power in range(9) for n in (1, 2, 5) if len(layers) <= 12 * (size := n * 10**power))
    return {
        "left": _LEFT,
        "right": _WIDTH - _RIGHT,
        "width": _WIDTH,
        "bottom": bottom,
        "rows": rows,
        "ticks": [(x_of(number), number) for number in range(step, len(layers) + 1, step)],
        # Blamed layers come last, so that they are drawn on top.
        "dots": sorted((dot(*item) for item in enumerate(layers, 1)), key=lambda item: item[1] in diagnosis.blamed),
    }


def _blame_details(diagnosis: Diagnosis, blame: Blame, rank: int) -> dict[str, Any]:
    layers, tensors = blame.layers, diagnosis.model.graph.tensors if blame.layers[0].nodes else {}
    nodes = [node for layer in layers for node in layer.nodes][:_MAX_LISTED_NODES]
    computed = {name for node in nodes for name in node.outputs}
    read = dict.fromkeys(name for node in nodes for _, name in node.operands() if name not in computed)
    operands = [f"{name}: {tensors[name].data_type} {list(tensors[name].shape)}" for name in read]
    together = "right alone but not together" if len(layers) > 1 else ""
    return {
        "outcome": blame.outcome,
        "names": listed([layer.name for layer in layers]),
        "facts": ", ".join(filter(None, [listed([x.op_type for x in layers]), together, blame.outcome.error_text])),
        "calls": [*operands, *(describe_node(node)[:1000] for node in nodes)],
        "finding": diagnosis.findings.get(layers[0]),
        "is_open": rank < _OPEN_BLAMES and blame.outcome.status not in DECLINED,
    }

"""The HTML report of a search: one self-contained page, with no script and no tensor values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..accuracy.profile import FLOAT16
from ..failures.private_paths import hide_paths
from ..failures.result import describe_node
from ..failures.verdict import DECLINED
from ..report.templates import write_page
from ..support.files import is_stream
from .charts import Chart, Point
from .diagnosis import Diagnosis
from .outcome import Blame, Finding
from .precision import describing
from .terminal import describe_effect, describe_fallback, describe_whole, fallen_back, notes, webnn_obstacles
from .wording import count_operators, listed, percent

TITLE = "Model report"
_OPEN_FAULTS = 3  # in how many the first layer is unfolded when the page loads
_MAX_LISTED_NODES = 50


def write_html(
    diagnosis: Diagnosis, report: Mapping[str, Any], engine: str, steps: Iterable[tuple[str, str]], path: Path
) -> None:
    """Write the page. `report` is the JSON report, `engine` the engine's name, and `steps` the next commands."""
    faults = diagnosis.faults()
    anchors = {blame: f"blame-{rank}" for rank, blame in enumerate(diagnosis.ranked())}
    whole = diagnosis.whole and f"whole model: {describe_whole(diagnosis.whole)}"
    folder = Path() if is_stream(path) else path.parent
    write_page(
        "model/page.html",
        path,
        TITLE,
        diagnosis=diagnosis,
        report=report,
        engine=engine,
        notes=filter(None, [whole, *notes(diagnosis)]),
        steps=[(purpose, hide_paths(command)) for purpose, command in steps],
        faults=[_fault(diagnosis, blames, rank, anchors, folder) for rank, blames in enumerate(faults)],
        anchors={layer: anchor for blame, anchor in anchors.items() for layer in blame.layers},
        fallback=describe_fallback(diagnosis),
        fallen_back=fallen_back(diagnosis),
        obstacles=webnn_obstacles(diagnosis),
        has_placement=any(outcome.fallback is not None for outcome in diagnosis.alone.values()),
        declined=DECLINED,
        describing=describing,
        percent=percent,
        **_charts(diagnosis),
    )


def _charts(diagnosis: Diagnosis) -> dict[str, Chart]:
    over_allowed, errors, magnitudes = [], [], []
    out_of_range = {x.layer: "overflow" if x.is_overflow else "underflow" for x in diagnosis.ranges.found}
    # Blamed layers come last, so that they are drawn on top.
    for layer in sorted(diagnosis.layers, key=lambda layer: layer in diagnosis.blamed or layer in out_of_range):
        outcome, number = diagnosis.outcome(layer), diagnosis.numbers[layer]
        is_unbounded = outcome.over_allowed is None and outcome.error is not None  # too many layers ran together
        ratio = diagnosis.alone[layer].over_allowed if is_unbounded else outcome.over_allowed
        over_allowed.append(Point(layer, number, ratio, outcome.status))
        errors.append(Point(layer, number, outcome.error, outcome.status))
        if layer in diagnosis.ranges.magnitudes:
            magnitudes.append(Point(layer, number, diagnosis.ranges.magnitudes[layer], out_of_range.get(layer, "")))
    count, unmeasured = len(diagnosis.model.layers), "no figure"
    return {
        "over_allowed": Chart(over_allowed, count, -4, 6, "exact", unmeasured, limits=[1]),
        "errors": Chart(errors, count, -8, 0, "exact", unmeasured),
        "magnitudes": Chart(magnitudes, count, -8, 10, "zero", limits=[FLOAT16.largest, FLOAT16.smallest_normal]),
    }


def _fault(
    diagnosis: Diagnosis, blames: Sequence[Blame], rank: int, anchors: Mapping[Blame, str], folder: Path
) -> dict[str, Any]:
    """Return what the page says of one fault: its layers, and the files that show it."""
    first, finding = blames[0], diagnosis.findings.get(blames[0].layers[0])
    return {
        "status": first.outcome.status,
        "operators": count_operators(listed([layer.op_type for layer in blame.layers]) for blame in blames),
        "is_open": rank < _OPEN_FAULTS and first.outcome.status not in DECLINED,
        "blames": [_blame(diagnosis, blame) | {"anchor": anchors[blame]} for blame in blames],
        "links": _links(finding, folder) if finding else [],
        "rerun": finding and hide_paths(finding.rerun),
    }


def _links(finding: Finding, folder: Path) -> list[tuple[str, str, str]]:
    """Return the role, the name and the URL from `folder` of each of a finding's files."""
    links = []
    for role, path in finding.files.items():
        try:
            url = "./" + quote(os.fsencode(Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()))
        except ValueError:  # they are on different drives
            url = path.resolve().as_uri()
        links.append((role, path.name, url))
    return links


def _blame(diagnosis: Diagnosis, blame: Blame) -> dict[str, Any]:
    layers, effect = blame.layers, diagnosis.effects.get(blame)
    nodes = [node for layer in layers for node in layer.nodes][:_MAX_LISTED_NODES]
    computed = {name for node in nodes for name in node.outputs}
    read = dict.fromkeys(name for node in nodes for _, name in node.operands() if name not in computed)
    values, weights = diagnosis.model.values, diagnosis.model.graph.sources
    tensors = {name: values[name].tensor if name in values else weights[name] for name in read}
    operands = [f"{name}: {tensor.data_type} {list(tensor.shape)}" for name, tensor in tensors.items()]
    facts = [
        f"layer {listed([str(diagnosis.numbers[layer]) for layer in layers])}",
        "right alone but not together" if len(layers) > 1 else "",
        blame.outcome.error_text,
        f"effect on the output: {describing.effect_text(effect)}" if effect else "",
    ]
    return {
        "outcome": blame.outcome,
        "names": listed([layer.name for layer in layers]),
        "facts": ", ".join(filter(None, facts)),
        "message": "\n".join(filter(None, [blame.outcome.message, describe_effect(diagnosis, blame)])),
        "calls": [*operands, *(describe_node(node)[:1000] for node in nodes)],
    }

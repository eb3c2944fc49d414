"""What a search has found, and its JSON report."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import __version__
from ..failures.verdict import DECLINED, SEVERITY, STATUSES, Status, is_finding
from ..formats.onnx.importing import ImportedModel, Layer
from ..support.files import atomic_text_file
from .outcome import Blame, Finding, Outcome
from .precision.describing import comparison_json, ranges_json
from .precision.losses import Comparison
from .precision.output_error import OutputError
from .precision.ranges import Ranges
from .wording import json_number, listed


@dataclass
class Diagnosis:
    """The outcome of the whole model and of each layer that has run so far."""

    model: ImportedModel
    sent_webnn: bool = False  # the backend was sent the layers' translations, and not the ONNX nodes
    whole: Outcome | None = None
    alone: dict[Layer, Outcome] = field(default_factory=dict)
    blames: list[Blame] = field(default_factory=list)
    blamed: dict[Layer, Blame] = field(default_factory=dict)
    findings: dict[Layer, Finding] = field(default_factory=dict)
    effects: dict[Blame, OutputError] = field(default_factory=dict)  # on the model's output, where measured
    comparison: Comparison | None = None  # with the original that the model was converted from
    is_complete: bool = False

    @cached_property
    def ranges(self) -> Ranges:
        """The magnitudes of the layers' values, and where those leave the range of the model's types."""
        return Ranges(self.model)

    @cached_property
    def numbers(self) -> dict[Layer, int]:
        """Each layer's place in the file, from 1."""
        return {layer: number for number, layer in enumerate(self.model.layers, 1)}

    def blame(self, layers: Sequence[Layer], outcome: Outcome) -> None:
        """Record that a layer goes wrong, or that several do together."""
        self.blames.append(blame := Blame(layers, outcome))
        self.blamed |= dict.fromkeys(layers, blame)

    @property
    def layers(self) -> list[Layer]:
        """The layers that have been run, in the file's order."""
        return [layer for layer in self.model.layers if layer in self.alone]

    def outcome(self, layer: Layer) -> Outcome:
        """Return a layer's final outcome: that of its group if it is blamed with others, and else its own."""
        return self.blamed[layer].outcome if layer in self.blamed else self.alone[layer]

    def ranked(self) -> list[Blame]:
        """Return the blames by the severity of their status, and then by their effect on the model's output."""

        def key(blame: Blame) -> tuple[int, float]:
            return SEVERITY.index(blame.outcome.status), -self.effects.get(blame, OutputError()).size

        return sorted(self.blames, key=key)

    def fault_of(self, blame: Blame) -> Hashable:
        """Return what blames with the same fault have in common: a failure signature, data type and operators."""
        data_types = [self.model.values[name].data_type for name in blame.layers[-1].outputs[:1]]
        return blame.outcome.signature, *data_types, *(layer.op_type for layer in blame.layers)

    def faults(self) -> list[list[Blame]]:
        """Return the ranked blames, in groups that share a finding or else go wrong in the same way."""
        groups: dict[Hashable, list[Blame]] = {}
        for blame in self.ranked():
            finding = self.findings.get(blame.layers[0])
            groups.setdefault(finding.path if finding else self.fault_of(blame), []).append(blame)
        return list(groups.values())

    @property
    def summary(self) -> dict[Status, int]:
        """The number of layers with each status."""
        counts = Counter(self.outcome(layer).status for layer in self.alone)
        return {status: counts[status] for status in (*STATUSES, Status.UNCHECKED)}

    @property
    def checked(self) -> int:
        """The number of layers that the backend did not decline, and that could be compared."""
        return sum(outcome.status not in (*DECLINED, Status.UNCHECKED) for outcome in self.alone.values())

    def failing_statuses(self, strict: bool) -> set[Status]:
        """Return the statuses, of the layers and of the whole model, that call for exit status 1."""
        outcomes = [*(blame.outcome for blame in self.blames), *filter(None, [self.whole])]
        return {outcome.status for outcome in outcomes if is_finding(outcome.status, strict)}

    def report(self, about: Mapping[str, Any]) -> dict[str, Any]:
        """Return the JSON report. `about` names the model's file, the backend and the inputs."""
        whole = self.whole and {"status": self.whole.status, "message": self.whole.message, **_figures(self.whole)}
        if whole and self.whole and self.whole.fallback is not None:
            whole["fallback"] = list(self.whole.fallback)
        header = {"summary": self.summary, "baseline": __version__, **about, "complete": self.is_complete}
        header |= ranges_json(self.ranges) | (comparison_json(self.comparison) if self.comparison else {})
        return header | {"whole": whole, "layers": list(map(self._entry, self.layers))}

    def _entry(self, layer: Layer) -> dict[str, Any]:
        outcome, blame = self.outcome(layer), self.blamed.get(layer)
        entry: dict[str, Any] = {
            "name": layer.name,
            "operators": list(dict.fromkeys(node.name for node in layer.nodes)),
            "status": outcome.status,
            "message": outcome.message,
            "opType": layer.op_type,
            "judged": self.alone[layer].judged,
            **_figures(outcome),
        }
        if blame and len(blame.layers) > 1:
            entry["together"] = names = [other.name for other in blame.layers]
            entry["message"] = f"right alone, but not in {listed(names)} together: {outcome.message}"
        if outcome.negligible:
            entry["negligible"] = True
        if blame in self.effects:
            entry["effect"] = json_number(self.effects[blame].size)
        if layer in self.ranges.magnitudes:
            entry["magnitude"] = float(f"{self.ranges.magnitudes[layer]:.2g}")
        if second_opinion := self.alone[layer].second_opinion:
            entry["secondOpinion"] = second_opinion
        if (fallback := self.alone[layer].fallback) is not None:
            entry["ranOn"] = "cpu" if fallback else "device"
        if layer in self.findings:
            entry["finding"] = self.findings[layer].path.name
        return entry


def _figures(outcome: Outcome) -> dict[str, Any]:
    figures = {
        "error": outcome.error,
        "largestError": outcome.largest_error,
        "errorOverAllowed": outcome.over_allowed,
        "errorOverNoise": outcome.over_noise,
    }
    return {key: json_number(x) for key, x in figures.items() if x is not None}


def write_json(report: Mapping[str, Any], path: Path) -> None:
    """Write the report with one layer to a line."""
    header = json.dumps({key: value for key, value in report.items() if key != "layers"})
    with atomic_text_file(path) as file:
        file.write(f'{header[:-1]}, "layers": [\n' + ",\n".join(map(json.dumps, report["layers"])) + "\n]}\n")

"""What a search has found, and its JSON report."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..failures.verdict import DECLINED, STATUSES, Status, is_finding
from ..formats.onnx.importing import ImportedModel, Layer
from ..support.files import atomic_text_file
from .outcome import Blame, Outcome

_MAX_LISTED_LAYERS = 12


@dataclass
class Diagnosis:
    """The outcome of the whole model and of each layer that has run so far."""

    model: ImportedModel
    whole: Outcome | None = None
    alone: dict[Layer, Outcome] = field(default_factory=dict)
    blames: list[Blame] = field(default_factory=list)
    blamed: dict[Layer, Blame] = field(default_factory=dict)
    findings: dict[Layer, str] = field(default_factory=dict)  # the file that shows a layer's fault
    is_complete: bool = False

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
        header = {"summary": self.summary, "baseline": __version__, **about, "complete": self.is_complete}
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
        if layer in self.findings:
            entry["finding"] = self.findings[layer]
        return entry


def listed(names: Sequence[str]) -> str:
    """Return names joined by " + ", with only a count for those after the first few."""
    more = len(names) - _MAX_LISTED_LAYERS
    return " + ".join(names[:_MAX_LISTED_LAYERS]) + (f" and {more} more" if more > 0 else "")


def _figures(outcome: Outcome) -> dict[str, float | str]:
    figures = {
        "error": outcome.error,
        "largestError": outcome.largest_error,
        "errorOverAllowed": outcome.over_allowed,
        "errorOverNoise": outcome.over_noise,
    }
    return {key: x if math.isfinite(x) else "Infinity" for key, x in figures.items() if x is not None}


def write_json(report: Mapping[str, Any], path: Path) -> None:
    """Write the report with one layer to a line."""
    header = json.dumps({key: value for key, value in report.items() if key != "layers"})
    with atomic_text_file(path) as file:
        file.write(f'{header[:-1]}, "layers": [\n' + ",\n".join(map(json.dumps, report["layers"])) + "\n]}\n")

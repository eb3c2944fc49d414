"""What a search has found, and the report that is made of it."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..failures.verdict import STATUSES, Status, is_finding
from ..formats.onnx.importing import ImportedModel, Layer
from ..support.files import atomic_text_file
from .outcome import Blame, Outcome

_LISTED_LAYERS = 12


@dataclass
class Diagnosis:
    model: ImportedModel
    whole: Outcome | None = None
    alone: dict[Layer, Outcome] = field(default_factory=dict)
    blames: list[Blame] = field(default_factory=list)
    blamed: dict[Layer, Blame] = field(default_factory=dict)
    findings: dict[Layer, str] = field(default_factory=dict)  # the file that shows a layer's fault
    is_complete: bool = False

    def blame(self, layers: Sequence[Layer], outcome: Outcome) -> Blame:
        self.blames.append(blame := Blame(layers, outcome))
        self.blamed |= dict.fromkeys(layers, blame)
        return blame

    @property
    def layers(self) -> list[Layer]:
        """Those that have been run, in the file's order."""
        return [layer for layer in self.model.layers if layer in self.alone]

    def outcome(self, layer: Layer) -> Outcome:
        return self.blamed[layer].outcome if layer in self.blamed else self.alone[layer]

    @property
    def summary(self) -> dict[Status, int]:
        counts = Counter(self.outcome(layer).status for layer in self.alone)
        return {status: counts[status] for status in STATUSES}

    @property
    def ran(self) -> bool:
        return any(outcome.manner != "declined" for outcome in self.alone.values())

    def found_something(self, strict: bool) -> bool:
        outcomes = [*(blame.outcome for blame in self.blames), *filter(None, [self.whole])]
        return any(is_finding(outcome.status, strict) for outcome in outcomes)

    def report(self, about: Mapping[str, Any]) -> dict[str, Any]:
        """`about` names the model's file, the backend and the inputs."""
        whole = self.whole and {"status": self.whole.status, "message": self.whole.message, **_figures(self.whole)}
        header = {"summary": self.summary, "baseline": __version__, **about, "complete": self.is_complete}
        return header | {"whole": whole, "layers": list(map(self._entry, self.layers))}

    def _entry(self, layer: Layer) -> dict[str, Any]:
        outcome, blame = self.outcome(layer), self.blamed.get(layer)
        entry: dict[str, Any] = {
            "name": layer.name,
            "operators": list(dict.fromkeys(node.name for node in layer.nodes)),
            "status": outcome.status,
            "message": message_of(blame) if blame else "",
            "opType": layer.op_type,
            "judged": self.alone[layer].judged,
            **_figures(outcome),
        }
        if blame and len(blame.layers) > 1:
            entry["together"] = [other.name for other in blame.layers]
        return entry | ({"finding": self.findings[layer]} if layer in self.findings else {})


def message_of(blame: Blame) -> str:
    if len(blame.layers) == 1:
        return blame.outcome.message
    return f"right alone, but not in {listed([layer.name for layer in blame.layers])} together: {blame.outcome.message}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED_LAYERS
    return " + ".join(names[:_LISTED_LAYERS]) + (f" and {more} more" if more > 0 else "")


def _figures(outcome: Outcome) -> dict[str, float | str]:
    figures = {"error": outcome.error, "errorOverAllowed": outcome.used, "errorOverNoise": outcome.noise}
    return {key: x if math.isfinite(x) else "Infinity" for key, x in figures.items() if x is not None}


def write_json(report: Mapping[str, Any], path: Path) -> None:
    header = json.dumps({key: value for key, value in report.items() if key != "layers"})
    with atomic_text_file(path) as file:
        file.write(f'{header[:-1]}, "layers": [\n' + ",\n".join(map(json.dumps, report["layers"])) + "\n]}\n")

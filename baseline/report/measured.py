"""Measurements of an engine's arithmetic: how it treats points that the spec leaves open, and its worst errors."""

import math
from collections import Counter, defaultdict
from typing import Any

from ..failures.result import Result
from ..failures.verdict import Status
from ..ops import OPERATORS

# By an advisory case's reason, what the engine is doing if its values differ from the reference's.
BEHAVIOURS = {
    "float16-stall": "rounding float16 sums at each step",
    "float16-overflow": "overflow inside float16 sums",
    "long-sum": "drift in long float32 sums",
    "tf32": "TF32 in float32 products",
    "requantizing": "truncation when requantizing",
    "rounded-activations": "rounding activations to 8 bits",
    "subnormal": "flushing subnormals to zero",
    "nan": "turning NaN into a number",
}
BEHAVIOUR_COLUMNS = ("the engine was tested for", "happens in (cases)", "does not happen in")
WORST_ERROR_COLUMN = "worst error in ULP"


class Measured:
    """Counts of advisory cases that differ, and each operator's worst error."""

    def __init__(self) -> None:
        self._tried = defaultdict[str, Counter[str]](Counter)  # by reason, then by family of operators
        self._seen = defaultdict[str, Counter[str]](Counter)
        self._worst: dict[str, dict[str, Any]] = {}

    def add(self, result: Result) -> None:
        """Count one result. A case whose values were not compared is ignored."""
        operators, reason = result["operators"], result.get("advisory")
        if "elements" not in result or not operators:
            return
        if reason in BEHAVIOURS and (result["status"] == Status.PASS or result.get("wrongValues")):
            family = _family(result.get("subject", operators[0]))
            self._tried[reason][family] += 1
            self._seen[reason][family] += result["status"] == Status.DIFFERS
        if reason is None and len(operators) == 1:
            worst: dict[str, Any] = {"error": 0, "allowed": None, **result.get("worst", {})}
            worst |= {"dataType": result.get("dataType"), "case": result["name"]}
            if operators[0] not in self._worst or _share_used(worst) > _share_used(self._worst[operators[0]]):
                self._worst[operators[0]] = worst

    def behaviour_rows(self) -> list[list[str]]:
        """Return a table row for each behaviour that was tested, with the columns in `BEHAVIOUR_COLUMNS`."""
        rows = []
        for reason, meaning in BEHAVIOURS.items():
            if tried := sorted(self._tried[reason].items()):
                seen = self._seen[reason]
                some = [f"{family} {seen[family]} of {count}" for family, count in tried if seen[family]]
                others = [family for family, _ in tried if not seen[family]]
                rows.append([meaning, ", ".join(some) or "-", ", ".join(others) or "-"])
        return rows

    def worst_errors(self) -> dict[str, str]:
        """Return each operator's worst error as text. Operators that were always exact are left out."""
        return {
            operator: f"{worst['error']:.4g}, allowed {worst['allowed']:.4g} ({worst['dataType']})"
            for operator, worst in sorted(self._worst.items())
            if worst["error"]
        }

    def encode(self) -> dict[str, Any]:
        """Return the "measured" member of a JSON report."""
        behaviour = {
            reason: {
                family: {"cases": count, "differ": self._seen[reason][family]}
                for family, count in sorted(tried.items())
            }
            for reason in BEHAVIOURS
            if (tried := self._tried[reason])
        }
        return {"behaviour": behaviour, "worstErrors": dict(sorted(self._worst.items()))}


def _family(operator: str) -> str:
    return OPERATORS[operator].family if operator in OPERATORS else operator


def _share_used(worst: dict[str, Any]) -> tuple[float, float]:
    """Return a sort key: the error divided by the allowed error, then the error itself."""
    error, allowed = worst["error"], worst["allowed"]
    return (error / allowed if allowed else math.inf if error else 0), error

"""What a run shows of an engine's arithmetic: the answers to advisory cases, and its worst errors."""

import math
from collections import Counter, defaultdict
from typing import Any

from ..failures.result import Result
from ..failures.verdict import Status
from ..ops import OPERATORS

# By an advisory case's reason, what it means when the engine gives other values.
BEHAVIOURS = {
    "float16-stall": "float16 sums round as they go",
    "float16-overflow": "float16 sums overflow on the way",
    "long-sum": "long float32 sums drift",
    "tf32": "float32 products use fewer bits (TF32)",
    "requantizing": "requantizing truncates",
    "rounded-activations": "activations are rounded to 8 bits",
    "subnormal": "subnormals are flushed",
    "nan": "NaN is lost",
}
BEHAVIOUR_COLUMNS = ("measured", "seen in (cases)", "not seen in")


class Measured:
    def __init__(self) -> None:
        self._tried = defaultdict[str, Counter[str]](Counter)  # by reason, then by family
        self._seen = defaultdict[str, Counter[str]](Counter)
        self._worst: dict[str, dict[str, Any]] = {}

    def add(self, result: Result) -> None:
        """A case that gave no values, or the wrong shape, measures nothing."""
        operators, reason = result["operators"], result.get("advisory")
        if "elements" not in result or not operators:
            return
        if reason in BEHAVIOURS and (result["status"] == Status.PASS or result.get("wrongValues")):
            named = result["name"].partition(" ")[0]  # a probe may have other operators around its subject
            family = _family(named if named in operators else operators[0])
            self._tried[reason][family] += 1
            self._seen[reason][family] += result["status"] == Status.DIFFERS
        if reason is None and len(operators) == 1:
            worst: dict[str, Any] = {"error": 0, "allowed": None, **result.get("worst", {})}
            worst |= {"dataType": result.get("dataType"), "case": result["name"]}
            if operators[0] not in self._worst or _closeness(worst) > _closeness(self._worst[operators[0]]):
                self._worst[operators[0]] = worst

    def behaviour_rows(self) -> list[list[str]]:
        rows = []
        for reason, meaning in BEHAVIOURS.items():
            if tried := sorted(self._tried[reason].items()):
                seen = self._seen[reason]
                some = [f"{family} {seen[family]}/{count}" for family, count in tried if seen[family]]
                rows.append([meaning, ", ".join(some), ", ".join(family for family, _ in tried if not seen[family])])
        return rows

    def worst_errors(self) -> dict[str, str]:
        """For the operators that were not exact."""
        return {
            operator: f"{worst['error']:.4g} of {worst['allowed']:.4g} ({worst['dataType']})"
            for operator, worst in sorted(self._worst.items())
            if worst["error"]
        }

    def encode(self) -> dict[str, Any]:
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


def _closeness(worst: dict[str, Any]) -> tuple[float, float]:
    error, allowed = worst["error"], worst["allowed"]
    return (error / allowed if allowed else math.inf if error else 0), error

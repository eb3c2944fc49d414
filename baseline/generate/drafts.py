"""Turning graphs into cases, and choosing the most useful of several random draws of a case."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..accuracy.allowance import EXACT, Expected, Tolerance
from ..accuracy.compare import compare
from ..accuracy.expected import track
from ..accuracy.profile import CAREFUL, PERMITTED
from ..accuracy.tightness import count_judged
from ..fixtures.case import Case, Level
from ..fixtures.making import tracked_case
from ..graph.disputes import disputed_point
from ..graph.model import CaseGraph

_ATTEMPTS = 6
_MAX_ATTEMPTS = 30  # while no draw so far is usable
_PREFERRED_MAX_ELEMENTS = 700  # a case with more inputs and outputs is drawn again

DrawCase = Callable[[str, str], Case]  # takes the case's name and a seed


class UnfitDraw(Exception):
    """Raised when one random draw gives no usable case. Another seed may."""


def graph_case(
    name: str,
    graph: CaseGraph,
    tags: Sequence[str] = ("graph",),
    advisory: str = "",
    tolerance: Tolerance = EXACT,
) -> Case:
    """Compute a graph's expected outputs, and return its case. Raise UnfitDraw if the graph is invalid.

    `advisory` is the reason why the case is advisory. It then allows only the errors of a careful engine, or those
    within `tolerance` if that is not `EXACT`.
    """
    try:
        graph.validate()
    except TypeError as error:
        raise UnfitDraw(str(error)) from None
    if tolerance != EXACT:
        expected = {output: Expected(values) for output, values in graph.reference_outputs().items()}
        return Case(name, graph, expected, tolerance, Level.ADVISORY, tuple(tags), advisory)
    tracker = track(graph, tight=bool(advisory), profile=CAREFUL if advisory else PERMITTED)
    return tracked_case(name, graph, tracker, advisory, tags)


@dataclass(frozen=True, slots=True)
class Draft:
    """A case that has a name but no data yet, with the function that draws it from a seed."""

    name: str
    draw: DrawCase
    disputed: str = ""  # the open point of the spec that the case tests; any other case must avoid them all
    fallbacks: Sequence[DrawCase] = ()  # tried in order if `draw` gives nothing usable
    is_fixed: bool = False  # the case has no random parts, so one draw is enough
    attempts: int = _ATTEMPTS  # usable draws to choose among, if none is ideal

    def best(self, seed: int) -> Case:
        """Draw the case several times, and return the most useful draw.

        The first draw that can fail, is small, and has varied outputs with tight bounds is taken at once.
        """
        if self.is_fixed:
            return self.draw(self.name, "")
        ranked = []
        for attempt, draw in enumerate(draw for draw in (self.draw, *self.fallbacks) for _ in range(_MAX_ATTEMPTS)):
            with contextlib.suppress(UnfitDraw):
                case = draw(self.name, f"{seed} {self.name} {attempt}")
                ranked.append((self._defects(case), _shortfall(case), attempt, case))
                defects, shortfall, *_ = min(ranked)
                if not any(defects) and (not any(shortfall) or len(ranked) >= self.attempts):
                    break
        return min(ranked)[-1]

    def _defects(self, case: Case) -> tuple[bool, bool, bool]:
        """Return whether the case meets an unintended gap in the spec, passes wrong outputs, or repeats a run."""
        return (
            disputed_point(case.graph) != self.disputed,
            any(map(_passes_wrong_outputs, case.runs())),
            _has_repeated_run(case),
        )


def _passes_wrong_outputs(case: Case) -> bool:
    """Return whether outputs of all zeros, or with the wrong sign, would pass the case."""
    expected = case.expected or {}
    for spoil in (np.zeros_like, np.negative):
        wrong = {name: np.asarray(spoil(output.values)) for name, output in expected.items()}
        is_right = all(np.array_equal(wrong[name], expected[name].values, equal_nan=True) for name in expected)
        if not is_right and not any(compare(name, expected[name], wrong[name], case.tolerance) for name in expected):
            return True
    return False


def _has_repeated_run(case: Case) -> bool:
    """Return whether two successive runs expect the same outputs, so that a stale result would pass."""
    results = [[output.values.tobytes() for output in (run.expected or {}).values()] for run in case.runs()]
    return any(earlier == later for earlier, later in pairwise(results))


def _shortfall(case: Case) -> tuple[float, int, int]:
    """Return how far a case is from ideal, as a tuple in which smaller is better.

    It holds the share of loosely bounded outputs in fifths, whether all outputs are equal, and the excess of elements.
    """
    outputs = list((case.expected or {}).values())
    count = sum(output.values.size for output in outputs)
    unjudged = 1 - sum(count_judged(output, case.tolerance) for output in outputs) / count
    uniform = count > 1 and all(len(set(output.values.ravel().tolist())) == 1 for output in outputs)
    elements = count + sum(array.size for array in case.graph.inputs.values())
    return round(unjudged * 5), uniform, max(elements - _PREFERRED_MAX_ELEMENTS, 0)

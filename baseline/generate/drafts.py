"""From a way of drawing a case to the one draw that the suite keeps."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..accuracy.compare import compare
from ..accuracy.expected import track
from ..accuracy.tightness import count_judged
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from ..graph.disputes import disputed_point
from ..graph.model import CaseGraph

_ATTEMPTS = 6
_ATTEMPTS_AT_MOST = 30  # while every draw so far is of no use
_COMFORTABLE = 700  # elements in a case; a larger one is drawn again

DrawCase = Callable[[str, str], Case]  # of a name and a seed


class UnfitDraw(Exception):
    """This draw came to nothing, but another may not."""


def graph_case(name: str, graph: CaseGraph, tags: Sequence[str] = ("graph",)) -> Case:
    """The case of a graph that was put together outside a sketch."""
    try:
        graph.validate()
    except TypeError as error:
        raise UnfitDraw(str(error)) from None
    return tracked_case(name, graph, track(graph), tags=tags)


@dataclass(frozen=True, slots=True)
class Draft:
    name: str
    draw: DrawCase
    disputed: str = ""  # the disputed point that it is about; other cases keep clear of them all
    fallbacks: Sequence[DrawCase] = ()  # for when no draw is of any use
    is_fixed: bool = False  # the seed makes no difference
    attempts: int = _ATTEMPTS  # usable draws to choose among, if none is ideal

    def best(self, seed: int) -> Case:
        """The first draw that is small, and whose results are judged and varied; failing that, the best."""
        if self.is_fixed:
            return self.draw(self.name, "")
        ranked = []
        for attempt, draw in enumerate(draw for draw in (self.draw, *self.fallbacks) for _ in range(_ATTEMPTS_AT_MOST)):
            with contextlib.suppress(UnfitDraw):
                case = draw(self.name, f"{seed} {self.name} {attempt}")
                ranked.append((self._defects(case), _shortfall(case), attempt, case))
                defects, shortfall, *_ = min(ranked)
                if not any(defects) and (not any(shortfall) or len(ranked) >= self.attempts):
                    break
        return min(ranked)[-1]

    def _defects(self, case: Case) -> tuple[bool, bool, bool]:
        return disputed_point(case.graph) != self.disputed, any(map(_is_blind, case.runs())), _repeats_itself(case)


def _is_blind(case: Case) -> bool:
    """Whether zeros, or the outputs negated, would pass although they are wrong."""
    expected = case.expected or {}
    for spoil in (np.zeros_like, np.negative):
        wrong = {name: np.asarray(spoil(output.values)) for name, output in expected.items()}
        is_right = all(np.array_equal(wrong[name], expected[name].values, equal_nan=True) for name in expected)
        if not is_right and not any(compare(name, expected[name], wrong[name], case.tolerance) for name in expected):
            return True
    return False


def _repeats_itself(case: Case) -> bool:
    """A later run shows nothing if the results of the run before it are right for it too."""
    results = [[output.values.tobytes() for output in (run.expected or {}).values()] for run in case.runs()]
    return any(earlier == later for earlier, later in pairwise(results))


def _shortfall(case: Case) -> tuple[float, int, int]:
    outputs = list((case.expected or {}).values())
    count = sum(output.values.size for output in outputs)
    unjudged = 1 - sum(count_judged(output, case.tolerance) for output in outputs) / count
    uniform = count > 1 and all(len(set(output.values.ravel().tolist())) == 1 for output in outputs)
    elements = count + sum(array.size for array in case.graph.inputs.values())
    return round(unjudged * 5), uniform, max(elements - _COMFORTABLE, 0)

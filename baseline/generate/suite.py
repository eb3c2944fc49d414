"""Assembling an operator's cases, and writing them as a file."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..accuracy.expected import ACCURACY, judged_elements
from ..fixtures.case import Case, encode_case
from ..fixtures.making import tracked_case
from ..fixtures.writing import write_fixture
from .draw import Draw, Recipe
from .invalid import invalid_cases
from .plan import FULL_DRAWS, plan
from .rewrites import REWRITES, Rewrite
from .sketch import Sketch
from .values import STYLES, Domain, as_tensor

SUITES = ("core", "full")
_ATTEMPTS = 6
_COMFORTABLE = 700  # elements in a case; a larger one is drawn again


def cases_of(operator: str, suite: str = "core", seed: int = 0) -> Iterator[Case]:
    """Each case depends only on its name and the seed."""
    for name, recipe in plan(operator, suite).items():
        yield _best(partial(_from_recipe, name, recipe), f"{seed} {name}")
    for rewrite in REWRITES:
        for data_type in rewrite.data_types if rewrite.operator == operator else ():
            for again in range(1, 2 if suite == "core" else FULL_DRAWS + 1):
                name = f"{operator} {data_type} graph {rewrite.title}" + f" #{again}" * (again > 1)
                yield _best(partial(_from_rewrite, name, rewrite, data_type), f"{seed} {name}")
    yield from invalid_cases(operator, 2 if suite == "core" else 8)


def suite_file(folder: Path, operator: str) -> Path:
    return folder / f"{operator}.json"


def write_operator(folder: Path, operator: str, suite: str, seed: int) -> int:
    provenance = {"generator": "baseline", "suite": suite, "seed": seed, "exact": True}
    return write_fixture(suite_file(folder, operator), map(encode_case, cases_of(operator, suite, seed)), provenance)


def _best(make: Callable[[str], Case], seed: str) -> Case:
    """The first draw that is small, and whose results are judged and varied; failing that, the best."""
    ranked = []
    for attempt in range(_ATTEMPTS):
        case = make(f"{seed} {attempt}")
        ranked.append((_shortfall(case), attempt, case))
        if ranked[-1][0] == (0, 0, 0):
            break
    return min(ranked)[2]


def _shortfall(case: Case) -> tuple[float, int, int]:
    outputs = list((case.expected or {}).values())
    count = sum(output.values.size for output in outputs)
    unjudged = 1 - sum(map(judged_elements, outputs)) / count
    uniform = count > 1 and all(len(set(output.values.ravel().tolist())) == 1 for output in outputs)
    elements = count + sum(array.size for array in case.graph.inputs.values())
    return round(unjudged * 5), uniform, max(elements - _COMFORTABLE, 0)


def _from_recipe(name: str, recipe: Recipe, seed: str) -> Case:
    sketch = Sketch(seed, chained=False, sharp=recipe.advisory == ACCURACY)
    Draw(sketch, recipe).call()
    return tracked_case(name, sketch.graph(sketch.outputs()), sketch.tracker, recipe.advisory)


def _from_rewrite(name: str, rewrite: Rewrite, data_type: str, seed: str) -> Case:
    """Only the final outputs are exposed, since exposing an intermediate switches a rewrite off."""
    sketch = Sketch(seed, chained=True)
    values = STYLES[rewrite.values](sketch.random, data_type, math.prod(rewrite.shape), Domain())
    rewrite.build(sketch, sketch.source("x", as_tensor(values, data_type, rewrite.shape)), *rewrite.variant)
    return tracked_case(name, sketch.graph(sketch.outputs()), sketch.tracker, tags=["graph"])

"""The literal loop is an independent check of the grid, and a formula cannot use a reduction as a number."""

import sys
from pathlib import Path

import numpy as np
import pytest
from oracle_calls import call
from oracle_sampling import ORACLES, Draw

import baseline
from baseline.core import fast
from baseline.core.definition import Definition
from baseline.core.evaluate import evaluate
from baseline.core.reductions import Sum
from baseline.ops import OPERATORS


def files_that_run(work):
    files = set()
    sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
    try:
        work()
    finally:
        sys.setprofile(None)
    return files


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_the_loop_runs_no_fast_code(name):
    limits = OPERATORS[name].limits[OPERATORS[name].operands[0]]
    with np.errstate(all="ignore"):
        example = ORACLES[name](Draw(2, name, limits.data_types[0], limits.ranks[:3][-1]))

    def runs_fast_code():
        files = files_that_run(lambda: call(name, example.arguments, example.options))
        return any(Path(file).parent == Path(fast.__file__).parent for file in files)

    assert runs_fast_code()
    with baseline.evaluator("loop"):
        assert not runs_fast_code()


@pytest.mark.parametrize("evaluator", ["grid", "loop"])
@pytest.mark.parametrize(
    "misuse",
    [
        lambda a, b: b - a,
        lambda a, b: np.float64(2) * a,
        lambda a, b: np.sin(a),
        lambda a, b: np.where(True, a, b),
        lambda a, b: a == b,
        lambda a, b: a if b else 0,
        lambda a, b: Sum([2], lambda k: a),
    ],
)
def test_a_formula_cannot_compute_with_a_reduction(evaluator, misuse):
    definition = Definition("float32", (2,), lambda at: misuse(Sum([2], lambda k: 1.0), Sum([2], lambda k: 2.0)))
    with baseline.evaluator(evaluator), pytest.raises(TypeError, match="Sum"):
        evaluate(definition)

"""Large cases detect any one lost term of a sum inside another operator, and accept a float16 accumulator."""

import numpy as np
import pytest
from faulty import ORDERS, Float32Backend
from score_seeded_faults import verdict

from baseline.accuracy.allowance import Expected
from baseline.accuracy.compare import compare
from baseline.failures.verdict import Status
from baseline.fixtures.case import Level
from baseline.generate.large import designs

BY_NAME = {design.name: design for design in designs()}
TERMS = 4608
SOFTMAX = "softmax {} large: sparse last, rows 769, axis 4608"
LOG_SUM_EXP = "reduceLogSumExp {} large: last, rows 769, axis 4608"
LAYER = "layerNormalization {} large: sparse, rows 769, features 4608"
INSTANCE = "instanceNormalization {} nchw large: sparse, channels 385, height 64, width 72"
PRODUCT = "reduceProduct {} large: last, rows 67, axis 4608"
RECURRENT = [
    f"{name} {{}} large: batch 73, features 4608, hidden 67" for name in ("gru", "gruCell", "lstm", "lstmCell")
]

BOTH_TYPES = pytest.mark.parametrize("data_type", ["float32", "float16"])
POSITIONS = pytest.mark.parametrize(
    "positions",
    [[0, 2048, TERMS - 1], pytest.param(range(TERMS), marks=pytest.mark.whole_suite)],
    ids=["some", "all"],
)


def normalized(x, in_mean, in_variance, scale, bias):
    """Return a normalized row. `in_mean` and `in_variance` say how many times each term enters those two sums."""
    deviations = x - (x * in_mean).mean()
    return deviations / np.sqrt((deviations**2 * in_variance).mean() + 1e-5) * scale + bias


# Each case's name, and its formula for one row, given how many times each term is taken.
ROW_FORMULAS = {
    "softmax": (SOFTMAX, lambda x, times: np.exp(x) / (np.exp(x) * times).sum()),
    "reduceLogSumExp": (LOG_SUM_EXP, lambda x, times: np.log((np.exp(x) * times).sum(keepdims=True))),
    "reduceProduct": (PRODUCT, lambda x, times: (x**times).prod(keepdims=True)),
    "layer mean": (LAYER, lambda x, times, *others: normalized(x, times, 1, *others)),
    "layer variance": (LAYER, lambda x, times, *others: normalized(x, 1, times, *others)),
    "instance mean": (INSTANCE, lambda x, times, *others: normalized(x, times, 1, *others)),
    "instance variance": (INSTANCE, lambda x, times, *others: normalized(x, 1, times, *others)),
}


def part_passes(case, name, cut, got):
    """Return whether `got` passes for the part of the output `name` that the function `cut` selects."""
    whole = case.expected[name]
    part = Expected(cut(whole.values), None if whole.bounds is None else cut(whole.bounds))
    return not compare(name, part, got.astype(part.values.dtype), case.tolerance)


@POSITIONS
@BOTH_TYPES
@pytest.mark.parametrize("kind", ROW_FORMULAS)
def test_a_dropped_or_repeated_term_of_a_row_fails(kind, data_type, positions):
    name, formula = ROW_FORMULAS[kind]
    case = BY_NAME[name.format(data_type)].case(0)
    x, *parameters = (array.astype(np.float64) for array in case.graph.inputs.values())
    rows, (output,) = x.reshape(-1, TERMS), case.expected
    row_of_term = (-rows if name == PRODUCT else np.abs(rows) if parameters else rows).argmax(0)

    def passes(position, count):
        row, times = row_of_term[position], np.where(np.arange(TERMS) == position, count, 1)
        others = [each[row % each.size] if name == INSTANCE else each for each in parameters]
        got = formula(rows[row], times, *others)
        return part_passes(case, output, lambda array: array.reshape(len(rows), -1)[row], got)

    assert case.level is Level.REQUIRED
    assert {(passes(position, 0), passes(position, 1), passes(position, 2)) for position in positions} == {
        (False, True, False)
    }


@POSITIONS
@BOTH_TYPES
@pytest.mark.parametrize("name", RECURRENT)
def test_a_dropped_or_repeated_term_of_the_gates_fails(name, data_type, positions):
    case = BY_NAME[name.format(data_type)].case(0)
    node, inputs = case.graph.nodes[0], case.graph.inputs
    x, weights = inputs[node["input"]], inputs[node["weight"]]
    if data_type == "float32" and len(positions) == TERMS:  # its rows are nearly dense, so each place takes long
        positions = positions[::97]

    def passes(position, count):
        """Return whether the rows with a term there pass when it is taken `count` times."""
        rows = np.flatnonzero(x[..., position].reshape(-1, x.shape[-2]).any(0))
        features = np.flatnonzero(x[..., rows, :].reshape(-1, TERMS).any(0))
        given = {node[state]: inputs[node[state]][..., rows, :] for state in node.operator.traits.states}
        given[node["input"]] = x[..., rows, :][..., features] * np.where(features == position, count, 1).astype(x.dtype)
        given[node["weight"]] = weights[..., features]
        outputs = Float32Backend(order="pairwise").run(case.graph.with_inputs(given))
        return all(part_passes(case, key, lambda array: array[..., rows, :], got) for key, got in outputs.items())

    assert case.level is Level.REQUIRED
    assert passes(0, 1)
    assert [(position, count) for position in positions for count in (0, 2) if passes(position, count)] == []


@pytest.mark.parametrize("name", [SOFTMAX, LOG_SUM_EXP, LAYER, INSTANCE, PRODUCT, *RECURRENT])
@pytest.mark.whole_suite
def test_a_float16_accumulator_passes_in_any_order(name):
    case = BY_NAME[name.format("float16")].case(0)
    assert {verdict(Float32Backend(order, accumulator="own"), case).status for order in ORDERS} == {Status.PASS}


@pytest.mark.parametrize("length", [293, 65573])
def test_a_softmax_that_rescales_a_running_float16_sum_passes(length):
    case = BY_NAME[f"softmax float16 large: sparse last, axis {length}"].case(0)
    ((name, expected),), (x,) = case.expected.items(), case.graph.inputs.values()
    peak, total = x[:, 0], np.zeros(len(x), np.float16)
    for column in x.T:
        peak, before = np.maximum(peak, column), peak
        total = total * np.exp(before - peak) + np.exp(column - peak)
    assert not compare(name, expected, np.exp(x - peak[:, None]) / total[:, None], case.tolerance)

"""A sum inside softmax, a normalization or a gate: each of its 4,608 terms shows, and no float16 accumulator fails."""

import numpy as np
import pytest
from faulty import ORDERS, Float32Backend
from score_faults import verdict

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
PLACES = pytest.mark.parametrize(
    "places",
    [[0, 2048, TERMS - 1], pytest.param(range(TERMS), marks=pytest.mark.whole_suite)],
    ids=["some", "all"],
)


def normalized(x, in_mean, in_variance, scale, bias):
    deviations = x - (x * in_mean).mean()
    return deviations / np.sqrt((deviations**2 * in_variance).mean() + 1e-5) * scale + bias


# Each of one lane, and of how many times each of its terms is taken.
LANES = {
    "softmax": (SOFTMAX, lambda x, times: np.exp(x) / (np.exp(x) * times).sum()),
    "reduceLogSumExp": (LOG_SUM_EXP, lambda x, times: np.log((np.exp(x) * times).sum(keepdims=True))),
    "reduceProduct": (PRODUCT, lambda x, times: (x**times).prod(keepdims=True)),
    "layer mean": (LAYER, lambda x, times, *others: normalized(x, times, 1, *others)),
    "layer variance": (LAYER, lambda x, times, *others: normalized(x, 1, times, *others)),
    "instance mean": (INSTANCE, lambda x, times, *others: normalized(x, times, 1, *others)),
    "instance variance": (INSTANCE, lambda x, times, *others: normalized(x, 1, times, *others)),
}


def part_passes(case, name, cut, got):
    whole = case.expected[name]
    part = Expected(cut(whole.values), None if whole.bounds is None else cut(whole.bounds))
    return not compare(name, part, got.astype(part.values.dtype), case.tolerance)


@PLACES
@BOTH_TYPES
@pytest.mark.parametrize("kind", LANES)
def test_a_dropped_or_repeated_term_of_a_lane_fails(kind, data_type, places):
    name, formula = LANES[kind]
    case = BY_NAME[name.format(data_type)].case(0)
    x, *parameters = (array.astype(np.float64) for array in case.graph.inputs.values())
    lanes, (output,) = x.reshape(-1, TERMS), case.expected
    telling = (-lanes if name == PRODUCT else np.abs(lanes) if parameters else lanes).argmax(0)

    def passes(place, count):
        lane, times = telling[place], np.where(np.arange(TERMS) == place, count, 1)
        others = [each[lane % each.size] if name == INSTANCE else each for each in parameters]
        got = formula(lanes[lane], times, *others)
        return part_passes(case, output, lambda array: array.reshape(len(lanes), -1)[lane], got)

    assert case.level is Level.REQUIRED
    assert {(passes(place, 0), passes(place, 1), passes(place, 2)) for place in places} == {(False, True, False)}


@PLACES
@BOTH_TYPES
@pytest.mark.parametrize("name", RECURRENT)
def test_a_dropped_or_repeated_term_of_the_gates_fails(name, data_type, places):
    case = BY_NAME[name.format(data_type)].case(0)
    node, inputs = case.graph.nodes[0], case.graph.inputs
    x, weights = inputs[node["input"]], inputs[node["weight"]]
    if data_type == "float32" and len(places) == TERMS:  # its rows are nearly dense, so each place takes long
        places = places[::97]

    def passes(place, count):
        """Of the rows that have a term there. Their other features are zero, and are left out for speed."""
        rows = np.flatnonzero(x[..., place].reshape(-1, x.shape[-2]).any(0))
        features = np.flatnonzero(x[..., rows, :].reshape(-1, TERMS).any(0))
        given = {node[state]: inputs[node[state]][..., rows, :] for state in node.operator.traits.states}
        given[node["input"]] = x[..., rows, :][..., features] * np.where(features == place, count, 1).astype(x.dtype)
        given[node["weight"]] = weights[..., features]
        outputs = Float32Backend(order="pairwise").run(case.graph.with_inputs(given))
        return all(part_passes(case, key, lambda array: array[..., rows, :], got) for key, got in outputs.items())

    assert case.level is Level.REQUIRED
    assert passes(0, 1)
    assert [(place, count) for place in places for count in (0, 2) if passes(place, count)] == []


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

"""A float64 GRU or LSTM gives the true result, by mpmath, even where a gate or a state overflows on the way."""

from math import inf, nan

import numpy as np
import pytest
from oracle_numbers import mp, precise

import baseline

BIG = 2.0**1023
FUNCTIONS = {"relu": lambda x: max(x, 0), "sigmoid": mp.sigmoid, "tanh": mp.tanh}


@pytest.fixture(params=["grid", "loop"], autouse=True)
def either_evaluator(request):
    with baseline.evaluator(request.param), mp.workprec(5000):
        yield


def true_gru(xs, w, r, h, bias, activations=("sigmoid", "tanh")):
    """Return the hidden state after each step of a GRU with one input and one unit."""
    f, g = map(FUNCTIONS.get, activations)
    (w, r, bias), h, states = map(precise, (w, r, bias)), mp.mpf(h), []
    for x in xs:
        update, reset = (f(w[i] * x + r[i] * h + bias[i]) for i in (0, 1))
        h = update * h + (1 - update) * g(w[2] * x + reset * r[2] * h + bias[2])
        states.append(float(h))
    return states


def true_lstm(xs, w, r, h, c, bias, peephole=(0, 0, 0), activations=("sigmoid", "tanh", "tanh")):
    """Return the last hidden and cell states of an LSTM with one input and one unit."""
    gate, g, output = map(FUNCTIONS.get, activations)
    (w, r, bias, peephole), h, c = map(precise, (w, r, bias, peephole)), mp.mpf(h), mp.mpf(c)
    for x in xs:
        i, o, f = (gate(w[n] * x + r[n] * h + bias[n] + peephole[n] * c) for n in range(3))
        c = f * c + i * g(w[3] * x + r[3] * h + bias[3])
        h = o * output(c)
    return [float(h), float(c)]


def column(values):
    return np.array(values, np.float64).reshape(-1, 1)


GRUS = {
    "the two sums overflow and cancel": {"xs": [BIG], "w": [4] * 3, "r": [-4, -4, -8], "h": BIG, "bias": [-1, 0, 0.5]},
    "a closed reset gate meets overflow": {"xs": [1], "w": [-1e4, -1e4, 1], "r": [0, 0, 4], "h": BIG, "bias": [0] * 3},
    "the reset gate brings a sum back": {"xs": [1], "w": [-1e4, -709, -3], "r": [0, 0, 4], "h": BIG, "bias": [0] * 3},
    "a later step": {
        "xs": [0, BIG],
        "w": [4, 0, 0],
        "r": [-8, 0, 0],
        "h": BIG,
        "bias": [0, 0, 1],
        "activations": ["relu", "tanh"],
    },
}
LSTMS = {
    "the two sums overflow and cancel": {
        "xs": [BIG],
        "w": [4] * 4,
        "r": [-4] * 4,
        "h": BIG,
        "c": 2,
        "bias": [1, 2, 3, 4],
    },
    "the peephole cancels a sum": {
        "xs": [BIG],
        "w": [4] * 4,
        "r": [0] * 4,
        "h": 0,
        "c": BIG,
        "bias": [1] * 4,
        "peephole": [-4] * 3,
    },
    "an infinite sum hides the sign": {
        "xs": [BIG],
        "w": [2] * 4,
        "r": [-1.5] * 4,
        "h": BIG,
        "c": 1,
        "bias": [0] * 4,
        "peephole": [-BIG] * 3,
    },
    "a state overflows and is forgotten": {
        "xs": [BIG, -1],
        "w": [0, 0, 1, 0],
        "r": [0] * 4,
        "h": 0,
        "c": BIG,
        "bias": [1, 1, 0, 1],
        "activations": ["relu", "tanh", "tanh"],
    },
}


@pytest.mark.parametrize("reset_after", [True, False])
@pytest.mark.parametrize("name", GRUS)
def test_gru(name, reset_after):
    case = GRUS[name]
    x, w, r, h, bias = (column(case[key]) for key in ("xs", "w", "r", "h", "bias"))
    options = {"reset_after": reset_after, "activations": case.get("activations")}
    wanted = true_gru(**case)
    _, sequence = baseline.gru(
        x[:, None],
        w[None],
        r[None],
        len(x),
        1,
        bias=bias.T,
        initial_hidden_state=h[None],
        return_sequence=True,
        **options,
    )
    assert sequence.ravel().tolist() == pytest.approx(wanted, rel=1e-14, abs=0)
    first = baseline.gru_cell(x[:1], w, r, h, 1, bias=bias.ravel(), **options)
    assert first.item() == pytest.approx(wanted[0], rel=1e-14, abs=0)


@pytest.mark.parametrize("name", LSTMS)
def test_lstm(name):
    case = {"peephole": [0] * 3} | LSTMS[name]
    x, w, r, h, c, bias, peephole = (column(case[key]) for key in ("xs", "w", "r", "h", "c", "bias", "peephole"))
    activations = case.get("activations")
    options = {
        "bias": bias.T,
        "peephole_weight": peephole.T,
        "initial_hidden_state": h[None],
        "initial_cell_state": c[None],
    }
    got = baseline.lstm(x[:, None], w[None], r[None], len(x), 1, activations=activations, **options)
    assert [each.item() for each in got] == pytest.approx(true_lstm(**case), rel=1e-14, abs=0)
    got = baseline.lstm_cell(
        x[:1], w, r, h, c, 1, bias=bias.ravel(), peephole_weight=peephole.ravel(), activations=activations
    )
    assert [each.item() for each in got] == pytest.approx(true_lstm(**case | {"xs": case["xs"][:1]}), rel=1e-14, abs=0)


def test_other_samples_and_directions_keep_their_results():
    x, w = np.array([[[BIG], [0.25], [inf], [nan]]]), np.full((2, 4, 1), 4.0)
    r, h = w * [[[0]], [[-1]]], np.array([[[BIG], [0], [0], [0]]] * 2)
    _, cell = baseline.lstm(x, w, r, 1, 1, initial_hidden_state=h, direction="both")
    ordinary = float(mp.sigmoid(1) * mp.tanh(1))
    np.testing.assert_allclose(cell[..., 0], [[1, ordinary, 1, nan], [0, ordinary, 1, nan]], rtol=1e-15)

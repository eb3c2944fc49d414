"""Normalizations, softmax, GRU and LSTM: the spec's own decompositions, in ball arithmetic."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from ...core.data_types import Array, Values, cast_number, data_type_of
from ...ops.cells import ACTIVATIONS
from .ball import Ball
from .step import Step, finite_size, rule


def _ball(step: Step, parameter: str) -> Ball:
    return Ball(step.value(parameter), step.full_radius(parameter), step.precision)


def _radius_about(output: Array, ball: Ball) -> Values:
    return ball.radius + np.abs(ball.centre - output)


@rule("softmax")
def _softmax(step: Step) -> Values:
    axis = step.node["axis"]
    peak = finite_size(step.value("input").max(axis, keepdims=True))
    exponent = 2 * step.full_radius("input").max(axis, keepdims=True) + step.epsilon * (step.size("input") + peak)
    relative = np.expm1(np.minimum(exponent, 50) + step.precision.gamma(step.terms) + step.precision.function_error)
    return np.minimum(relative * step.output, 1) + (0 if step.sharp else step.epsilon)


def _along(step: Step, parameter: str, axes: Sequence[int]) -> Ball:
    """A parameter whose axes are the input's `axes`, shaped to broadcast against the input."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(step.output.shape)]
    return _ball(step, parameter).moved(lambda x: x.transpose(np.argsort(axes)).reshape(shape))


def _normalized(step: Step, deviation: Ball, variance: Ball, parameter_axes: Sequence[int]) -> Values:
    given = step.node["epsilon"]
    cast = float(cast_number(given, data_type_of(step.output)))
    total = variance + variance.constant(cast, abs(cast - given))
    # A variance is never negative, so the sum is at least epsilon, unless that is flushed to zero.
    least = min(cast, given) * (cast >= step.precision.tiny) * (1 - step.epsilon)
    inverse = total.through(lambda x: 1 / np.sqrt(np.maximum(x, least)), lambda size: 4 * step.epsilon * size)
    result = deviation * inverse
    if step.given("scale"):
        result *= _along(step, "scale", parameter_axes)
    if step.given("bias"):
        result += _along(step, "bias", parameter_axes)
    return _radius_about(step.output, result)


@rule("batchNormalization")
def _batch_normalization(step: Step) -> Values:
    axes = [step.node["axis"]]
    return _normalized(step, _ball(step, "input") - _along(step, "mean", axes), _along(step, "variance", axes), axes)


@rule("instanceNormalization", "layerNormalization")
def _standardization(step: Step) -> Values:
    parameter_axes: Sequence[int]
    if step.node.name == "instanceNormalization":
        axes, parameter_axes = tuple(map(step.node["layout"].index, "hw")), [step.node["layout"].index("c")]
    else:
        parameter_axes = step.node["axes"] if step.given("axes") else range(1, step.output.ndim)
        axes = tuple(parameter_axes)
    x = _ball(step, "input")
    deviation = x - x.mean(axes)
    variance = (deviation * deviation).mean(axes)
    if not step.sharp:  # one pass, as mean(x * x) - mean(x)^2, rounds at the size of x * x
        size = x.constant(x.size)
        variance = variance.constant(variance.centre, variance.radius + 2 * (size * size).mean(axes).radius)
    return _normalized(step, deviation, variance, parameter_axes)


class _Cell:
    """One direction's weights."""

    def __init__(self, step: Step, pick: Callable[[Array], Array]) -> None:
        self.step, self.size = step, step.node["hiddenSize"]
        names = ("weight", "recurrentWeight", "bias", "recurrentBias", "peepholeWeight")
        self.weights = {name: _ball(step, name).moved(pick) for name in names if step.given(name)}
        self.activations = step.node["activations"] or ("sigmoid", "tanh", "tanh")

    def rows(self, ball: Ball, position: int) -> Ball:
        return ball.moved(lambda x: x[..., position * self.size : (position + 1) * self.size])

    def gate(self, ball: Ball, letter: str) -> Ball:
        return self.rows(ball, self.step.node["layout"].index(letter))

    def project(self, source: Ball, matrix: str, bias: str) -> Ball:
        product = source.times_transposed(self.weights[matrix])
        if bias not in self.weights:
            return product
        # The biases may be where the sums start, and then take part in every rounding.
        extra = self.step.precision.gamma(sum(self.weights[m].centre.shape[1] for m in ("weight", "recurrentWeight")))
        total = product + self.weights[bias]
        return total.constant(total.centre, total.radius + extra * self.weights[bias].size)

    def activate(self, index: int, ball: Ball) -> Ball:
        error = 0.0 if self.activations[index] == "relu" else self.step.precision.function_error
        return ball.through(ACTIVATIONS[self.activations[index]], lambda size: error)

    def advance(self, x: Ball, state: list[Ball]) -> list[Ball]:
        from_input, from_hidden = (
            self.project(x, "weight", "bias"),
            self.project(state[0], "recurrentWeight", "recurrentBias"),
        )
        drive = from_input + from_hidden
        if len(state) == 1:
            update, reset = (self.activate(0, self.gate(drive, letter)) for letter in "zr")
            if self.step.node["resetAfter"]:
                recurrent = reset * self.gate(from_hidden, "n")
            else:
                recurrent = self.gate(self.project(reset * state[0], "recurrentWeight", "recurrentBias"), "n")
            new = self.activate(1, self.gate(from_input, "n") + recurrent)
            return [update * state[0] + (x.constant(1.0) - update) * new]
        drives = [self.gate(drive, letter) for letter in "iof"]
        if "peepholeWeight" in self.weights:
            drives = [d + self.rows(self.weights["peepholeWeight"], i) * state[1] for i, d in enumerate(drives)]
        admit, emit, forget = (self.activate(0, d) for d in drives)
        cell = forget * state[1] + admit * self.activate(1, self.gate(drive, "g"))
        return [emit * self.activate(2, cell), cell]


@rule("gruCell", "lstmCell")
def _one_step(step: Step) -> Values:
    state = [_ball(step, name) for name in ("hiddenState", "cellState") if step.given(name)]
    return list(map(_radius_about, step.outputs, _Cell(step, lambda x: x).advance(_ball(step, "input"), state)))


@rule("gru", "lstm")
def _unrolled(step: Step) -> Values:
    x, radii = _ball(step, "input"), [np.empty(output.shape) for output in step.outputs]
    names = ["initialHiddenState", "initialCellState"][: 1 + (step.node.name == "lstm")]
    for way in range(step.output.shape[0]):
        cell, zero = _Cell(step, itemgetter(way)), x.constant(np.zeros(step.output.shape[1:]))
        state = [_ball(step, name).moved(itemgetter(way)) if step.given(name) else zero for name in names]
        for time in range(step.node["steps"])[:: -1 if way or step.node["direction"] == "backward" else 1]:
            state = cell.advance(x.moved(itemgetter(time)), state)
            if step.node["returnSequence"]:
                radii[-1][time, way] = _radius_about(step.outputs[-1][time, way], state[0])
        for radius, output, last in zip(radii, step.outputs, state):
            radius[way] = _radius_about(output[way], last)
    return radii

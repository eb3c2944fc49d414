"""Epilogues: the steps that follow a layer in a model, and that engines fuse into its kernel."""

from collections.abc import Sequence

from . import quantizing
from .net import Net
from .operators.normalization import batch_normalized, layer_normalized

# The operators of each step whose name is not itself an operator.
_OPERATORS = {
    "relu6": ["clamp"],
    "swish": ["sigmoid", "mul"],
    "residual": ["add"],
    "constant": ["add"],
    "batchNorm": ["batchNormalization"],
    "layerNorm": ["layerNormalization"],
    "maxPool": ["maxPool2d"],
}


def operators_of(epilogue: Sequence[str]) -> tuple[str, ...]:
    """Return the operators that these steps call."""
    return tuple(operator for step in epilogue for operator in _OPERATORS.get(step, [step]))


def add_epilogue(net: Net, y: str, epilogue: Sequence[str] = ()) -> str:
    """Apply the steps to a layer's output `y`, and quantize the result if the graph's activations are quantized."""
    for step in epilogue:
        y = _add_step(net, y, step)
    if net.precision.activations:
        is_rectified = bool(epilogue) and epilogue[-1] in ("relu", "relu6")
        return quantizing.result_quantization(net, is_rectified=is_rectified).quantize(net, y)
    return y


def _add_step(net: Net, y: str, step: str) -> str:
    shape = net.shape(y)
    if step == "residual" and net.precision.activations:
        y = quantizing.result_quantization(net).round_trip(net, y)
        return net.call("add", a=y, b=quantizing.activations(net, shape))
    if step in ("residual", "constant"):
        return net.call("add", a=y, b=net.input(net.distinct(shape) / 4, constant=step == "constant"))
    if step == "relu6":
        return net.call("clamp", input=y, minValue=0, maxValue=6)
    if step == "swish":
        return net.call("mul", a=y, b=net.call("sigmoid", input=y))
    if step == "batchNorm":
        return batch_normalized(net, y)
    if step == "layerNorm":
        net.mark_dense_sum(shape[-1])
        return layer_normalized(net, y)
    if step == "maxPool":
        return net.draw("maxPool2d", y, window="3x3", padding="even", strides="even")
    return net.call(step, input=y)

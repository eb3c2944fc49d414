"""What follows a layer in a block, and engines fuse with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from . import quantizing
from .kernels.normalizing import batch_normalized, layer_normalized
from .net import Net


@dataclass(frozen=True, slots=True)
class _Step:
    operators: tuple[str, ...]
    add: Callable[[Net, str], str]
    rectifies: bool = False


def _residual(net: Net, y: str, *, is_constant: bool = False) -> str:
    if net.form.activations:
        return net.call("add", a=quantizing.requantized(net, y), b=quantizing.activations(net, net.shape(y)))
    values = net.distinct(net.shape(y)) / 4
    return net.call("add", a=y, b=net.constant("residual", values) if is_constant else net.input(values))


def _layer_normalized(net: Net, y: str) -> str:
    net.sums_densely(net.shape(y)[-1])
    return layer_normalized(net, y)


def _max_pool(net: Net, y: str) -> str:
    return net.call("maxPool2d", input=y, windowDimensions=[3, 3], padding=[1] * 4, strides=[2, 2], layout=net.layout)


def _plain(operator: str, *, rectifies: bool = False, **options: float) -> _Step:
    return _Step((operator,), lambda net, y: net.call(operator, input=y, **options), rectifies)


_STEPS = {
    "relu": _plain("relu", rectifies=True),
    "relu6": _plain("clamp", rectifies=True, minValue=0, maxValue=6),
    **{operator: _plain(operator) for operator in ("gelu", "hardSwish", "hardSigmoid", "tanh")},
    "swish": _Step(("sigmoid", "mul"), lambda net, y: net.call("mul", a=y, b=net.call("sigmoid", input=y))),
    "residual": _Step(("add",), _residual),
    "constant": _Step(("add",), partial(_residual, is_constant=True)),
    "batchNorm": _Step(("batchNormalization",), batch_normalized),
    "layerNorm": _Step(("layerNormalization",), _layer_normalized),
    "maxPool": _Step(("maxPool2d",), _max_pool, rectifies=True),
}


def operators_of(tail: Sequence[str]) -> tuple[str, ...]:
    return tuple(operator for step in tail for operator in _STEPS[step].operators)


def finish(net: Net, y: str, tail: Sequence[str] = ()) -> str:
    for step in tail:
        y = _STEPS[step].add(net, y)
    if net.form.activations:
        return quantizing.quantized(net, y, is_rectified=bool(tail) and _STEPS[tail[-1]].rectifies)
    return y

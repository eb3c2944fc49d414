"""A backend made of PyTorch's own kernels, as an independent check of the error bounds. From the repository's root:

    PYTHONPATH=scripts/evaluation baseline validate --backend pytorch_backend:PyTorch --data-type bfloat16

`--set device=cuda` runs it on a GPU. Where PyTorch has no single kernel for an operator, it takes the usual few steps,
each of which rounds. It declines the options that PyTorch lacks.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from baseline.backends import Backend, CaseGraph, Unavailable, Unsupported
from baseline.core.data_types import EXTENSION_FLOATS, FORMATS, TYPES, Array, cast_number, name_of_dtype

Call = Mapping[str, Any]  # a node's arguments by the spec's names, with defaults filled in and tensors as operands
Kernel = Callable[[Call], Any]

_NOT_IMPLEMENTED = ("not implemented for", "not supported", "Promotion for Float8")


def _torch_type(data_type: str) -> torch.dtype:
    if TYPES[data_type].is_packed or data_type in ("uint32", "uint64"):
        raise Unsupported(f"PyTorch has few kernels for {data_type}")
    found: torch.dtype = getattr(torch, TYPES[data_type].dtype.name)
    return found


def _data_type(dtype: torch.dtype) -> str:
    return name_of_dtype(np.dtype(str(dtype).removeprefix("torch.")))


def _require(condition: object, feature: str) -> None:
    if not condition:
        raise Unsupported(f"PyTorch has no {feature}")


def _option(call: Call, name: str, operand: str = "input") -> Any:
    """Return a numeric option in the operand's type, as the spec requires."""
    return None if call[name] is None else cast_number(call[name], _data_type(call[operand].dtype)).item()


def _arranged(x: torch.Tensor, source: str, target: str) -> torch.Tensor:
    return x.permute([source.index(letter) for letter in target])


def _cast(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Convert a tensor. Not every device saturates an 8-bit float, so values are clamped first."""
    if (own := FORMATS.get(_data_type(dtype))) and own.saturates:
        x = (x if x.is_floating_point() and x.itemsize > 1 else x.float()).clamp(-own.largest, own.largest)
    return x.to(dtype)


def _per_element(call: Call, name: str) -> torch.Tensor:
    """Return the scales or zero points, repeated to the input's shape, in the type of the scales."""
    x: torch.Tensor = call[name].to(call["scale"].dtype)
    for axis, size in enumerate(call["input"].shape):
        x = x.repeat_interleave(size // x.shape[axis], axis)
    return x


def _quantize(call: Call) -> torch.Tensor:
    quotient, zero, dtype = (
        call["input"] / _per_element(call, "scale"),
        _per_element(call, "zeroPoint"),
        call["zeroPoint"].dtype,
    )
    if dtype.is_floating_point:
        return _cast(quotient + zero, dtype)
    limits = torch.iinfo(dtype)
    result: torch.Tensor = (quotient.round() + zero).double().clamp(limits.min, limits.max).to(dtype)
    return result


def _dequantize(call: Call) -> Any:
    return (call["input"].to(call["scale"].dtype) - _per_element(call, "zeroPoint")) * _per_element(call, "scale")


def _reduction(reduce: Callable[[torch.Tensor], torch.Tensor]) -> Kernel:
    """Return the kernel of a reduction, given a function that reduces the last axis."""

    def kernel(call: Call) -> torch.Tensor:
        x, axes = call["input"], sorted(call["axes"])
        kept = [axis for axis in range(x.ndim) if axis not in axes]
        return reduce(x.permute(kept + axes).reshape([x.shape[axis] for axis in kept] + [-1]))

    return kernel


def _cumulative_sum(call: Call) -> Any:
    x, axis = call["input"], call["axis"]
    x = x.flip(axis) if call["reversed"] else x
    if call["exclusive"]:
        x = torch.cat([torch.zeros_like(x.narrow(axis, 0, 1)), x.narrow(axis, 0, x.shape[axis] - 1)], axis)
    sums = x.cumsum(axis, dtype=x.dtype)
    return sums.flip(axis) if call["reversed"] else sums


def _gemm(call: Call) -> Any:
    a, b = (call[name].T if call[f"{name}Transpose"] else call[name] for name in "ab")
    alpha, beta = (_option(call, name, "a") for name in ("alpha", "beta"))
    if call["c"] is None:
        return a @ b if alpha == 1 else torch.addmm(a.new_zeros(()), a, b, beta=0, alpha=alpha)
    return torch.addmm(call["c"], a, b, beta=beta, alpha=alpha)


def _padded(x: torch.Tensor, padding: Sequence[int], value: float = 0) -> torch.Tensor:
    top, bottom, left, right = padding
    return functional.pad(x, (left, right, top, bottom), value=value)


def _convolution(call: Call) -> torch.Tensor:
    x, weights = (
        _arranged(call["input"], call["inputLayout"], "nchw"),
        _arranged(call["filter"], call["filterLayout"], "oihw"),
    )
    top, bottom, left, right = call["padding"]
    x, padding = (x, (top, left)) if (top, left) == (bottom, right) else (_padded(x, call["padding"]), (0, 0))
    y = functional.conv2d(x, weights, call["bias"], call["strides"], padding, call["dilations"], call["groups"])
    return _arranged(y, "nchw", call["inputLayout"])


def _transposed_convolution(call: Call) -> torch.Tensor:
    x, weights = (
        _arranged(call["input"], call["inputLayout"], "nchw"),
        _arranged(call["filter"], call["filterLayout"], "iohw"),
    )
    extra = [stride - 1 for stride in call["strides"]]  # the most that `outputPadding` can be; the rest is cut off
    y = functional.conv_transpose2d(
        x, weights, call["bias"], call["strides"], 0, extra, call["groups"], call["dilations"]
    )
    (top, _, left, _), (height, width) = (
        call["padding"],
        (call["shape"][call["inputLayout"].index(side)] for side in "hw"),
    )
    return _arranged(y[..., top : top + height, left : left + width], "nchw", call["inputLayout"])


def _pool(operator: str, call: Call) -> torch.Tensor:
    x, window, strides = _arranged(call["input"], call["layout"], "nchw"), call["windowDimensions"], call["strides"]
    (top, bottom, left, right), sizes = call["padding"], [call["shape"][call["layout"].index(side)] for side in "hw"]
    if operator == "max":
        x = _padded(x, [top, bottom + strides[0], left, right + strides[1]], -math.inf)
        y = functional.max_pool2d(x, window, strides, 0, call["dilations"])
    else:
        _require(max(call["dilations"]) == 1, "dilated averages")
        if operator == "l2":
            y = functional.lp_pool2d(
                _padded(x, [top, bottom + strides[0], left, right + strides[1]]), 2, window, strides
            )
        else:
            _require((top, left) == (bottom, right) and 2 * top <= window[0] and 2 * left <= window[1], "such padding")
            y = functional.avg_pool2d(x, window, strides, (top, left), ceil_mode=True, count_include_pad=False)
    _require(y.shape[2] >= sizes[0] and y.shape[3] >= sizes[1], "windows that start in the padding")
    return _arranged(y[..., : sizes[0], : sizes[1]], "nchw", call["layout"])


def _resample(call: Call) -> torch.Tensor:
    axes = sorted(call["axes"])
    x, sizes = call["input"].movedim(axes, [2, 3]), [call["shape"][axis] for axis in axes]
    _require(call["mode"] == "linear" and x.is_floating_point(), "nearest mode that rounds ties down")
    resized: torch.Tensor = functional.interpolate(x, sizes, mode="bilinear")
    return resized.movedim([2, 3], axes)


def _batch_normalization(call: Call) -> torch.Tensor:
    x = call["input"].movedim(call["axis"], 0)[None]
    y = functional.batch_norm(x, call["mean"], call["variance"], call["scale"], call["bias"], eps=_epsilon(call))
    return y[0].movedim(0, call["axis"])


def _epsilon(call: Call) -> float:
    _require(epsilon := _option(call, "epsilon"), "epsilon of zero")
    return float(epsilon)


def _instance_normalization(call: Call) -> torch.Tensor:
    x = _arranged(call["input"], call["layout"], "nchw")
    _require(math.prod(x.shape[2:]) > 1, "instance normalization of one pixel")
    y = functional.instance_norm(x, weight=call["scale"], bias=call["bias"], eps=_epsilon(call))
    return _arranged(y, "nchw", call["layout"])


def _layer_normalization(call: Call) -> torch.Tensor:
    axes = list(call["axes"])
    _require(axes, "normalization over no axes")
    last = list(range(-len(axes), 0))
    x = call["input"].movedim(axes, last)
    return functional.layer_norm(x, x.shape[last[0] :], call["scale"], call["bias"], _epsilon(call)).movedim(last, axes)


def _cell(call: Call, x: torch.Tensor, states: list[torch.Tensor], direction: Any = ...) -> list[torch.Tensor]:
    """Run one step of PyTorch's GRU or LSTM cell, as `states` has one or two members."""
    is_gru = len(states) == 1
    usual = ("sigmoid", "tanh") if is_gru else ("sigmoid", "tanh", "tanh")
    is_usual = call["resetAfter"] if is_gru else call["peepholeWeight"] is None
    _require(is_usual and tuple(call["activations"]) == usual, "cell with these options")
    order = [call["layout"].index(gate) for gate in ("rzn" if is_gru else "ifgo")]

    def reordered(name: str) -> Any:
        return None if call[name] is None else torch.cat([call[name][direction].chunk(len(order))[i] for i in order])

    weights = map(reordered, ("weight", "recurrentWeight", "bias", "recurrentBias"))
    return [torch.gru_cell(x, states[0], *weights)] if is_gru else list(torch.lstm_cell(x, states, *weights))


def _recurrence(names: Sequence[str], call: Call) -> list[torch.Tensor]:
    x, finals, sequences = call["input"], [], []
    for direction in range(len(call["weight"])):
        zeros = x.new_zeros(x.shape[1], call["hiddenSize"])
        states, by_time = [zeros if call[name] is None else call[name][direction] for name in names], {}
        for time in range(len(x))[:: -1 if direction or call["direction"] == "backward" else 1]:
            states = _cell(call, x[time], states, direction)
            by_time[time] = states[0]
        finals.append(states)
        sequences.append(torch.stack([by_time[time] for time in range(len(x))]))
    return [*map(torch.stack, zip(*finals)), *([torch.stack(sequences, 1)] if call["returnSequence"] else [])]


def _linear(call: Call) -> Any:
    return call["input"] * _option(call, "alpha") + _option(call, "beta")


def _clamp(call: Call) -> Any:
    limits = [_option(call, name) for name in ("minValue", "maxValue")]
    return call["input"] if limits == [None, None] else call["input"].clamp(*limits)


def _gather(call: Call) -> Any:
    x, size = call["input"], call["input"].shape[call["axis"]]
    return x.index_select(call["axis"], call["indices"].long().clamp(-size, size - 1).ravel() % size)


def _of_operands(function: Callable[..., Any], *names: str) -> Kernel:
    return lambda call: function(*(call[name] for name in names))


_UNARY = {
    **{
        name: getattr(torch, name)
        for name in ["abs", "ceil", "cos", "erf", "exp", "floor", "log", "neg", "reciprocal", "relu"]
    },
    **{name: getattr(torch, name) for name in ["sigmoid", "sign", "sin", "sqrt", "tan", "tanh"]},
    **{name: getattr(functional, name.lower()) for name in ("gelu", "hardSwish", "softplus", "softsign")},
    **dict.fromkeys(("identity", "reshape"), torch.clone),  # every result is given the output's shape
    "roundEven": torch.round,
}
_BINARY = {
    **{name: getattr(torch, name) for name in ("add", "sub", "mul", "pow", "matmul", "greater")},
    **{"max": torch.maximum, "min": torch.minimum, "equal": torch.eq, "notEqual": torch.ne},
    **{"greaterOrEqual": torch.ge, "lesser": torch.lt, "lesserOrEqual": torch.le},
    "div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
}
KERNELS: dict[str, Kernel] = {
    **{name: _of_operands(function, "input") for name, function in _UNARY.items()},
    **{name: _of_operands(function, "a", "b") for name, function in _BINARY.items()},
    "isNaN": _of_operands(torch.isnan, "a"),
    "isInfinite": _of_operands(torch.isinf, "a"),
    "prelu": _of_operands(lambda x, slope: torch.where(x < 0, x * slope, x), "input", "slope"),
    "where": _of_operands(lambda chosen, a, b: torch.where(chosen != 0, a, b), "condition", "trueValue", "falseValue"),
    "elu": lambda call: functional.elu(call["input"], _option(call, "alpha")),
    "leakyRelu": lambda call: functional.leaky_relu(call["input"], _option(call, "alpha")),
    "linear": _linear,
    "hardSigmoid": lambda call: _linear(call).clamp(0, 1),
    "clamp": _clamp,
    "cast": lambda call: _cast(call["input"], _torch_type(call["dataType"])),
    "quantizeLinear": _quantize,
    "dequantizeLinear": _dequantize,
    "reduceSum": _reduction(lambda x: x.sum(-1, dtype=x.dtype)),
    "reduceMean": _reduction(lambda x: x.mean(-1)),
    "reduceProduct": _reduction(lambda x: x.prod(-1, dtype=x.dtype)),
    "reduceMax": _reduction(lambda x: x.amax(-1)),
    "reduceMin": _reduction(lambda x: x.amin(-1)),
    "reduceL1": _reduction(lambda x: x.abs().sum(-1, dtype=x.dtype)),
    "reduceL2": _reduction(lambda x: torch.linalg.vector_norm(x, dim=-1)),
    "reduceSumSquare": _reduction(lambda x: x.square().sum(-1, dtype=x.dtype)),
    "reduceLogSum": _reduction(lambda x: x.sum(-1).log()),
    "reduceLogSumExp": _reduction(lambda x: x.logsumexp(-1)),
    "argMax": lambda call: call["input"].argmax(call["axis"]).to(_torch_type(call["outputDataType"])),
    "argMin": lambda call: call["input"].argmin(call["axis"]).to(_torch_type(call["outputDataType"])),
    "cumulativeSum": _cumulative_sum,
    "softmax": lambda call: call["input"].softmax(call["axis"]),
    "gemm": _gemm,
    "conv2d": _convolution,
    "convTranspose2d": _transposed_convolution,
    **{f"{name}Pool2d": partial(_pool, name) for name in ("average", "l2", "max")},
    "resample2d": _resample,
    "batchNormalization": _batch_normalization,
    "instanceNormalization": _instance_normalization,
    "layerNormalization": _layer_normalization,
    "gruCell": lambda call: _cell(call, call["input"], [call["hiddenState"]]),
    "lstmCell": lambda call: _cell(call, call["input"], [call["hiddenState"], call["cellState"]]),
    "gru": partial(_recurrence, ["initialHiddenState"]),
    "lstm": partial(_recurrence, ["initialHiddenState", "initialCellState"]),
    "concat": lambda call: torch.cat(call["inputs"], call["axis"]),
    "expand": lambda call: call["input"].expand(call["shape"]),
    "gather": _gather,
    "reverse": lambda call: call["input"].flip(call["axes"]),
    "tile": lambda call: call["input"].tile(call["repetitions"]),
    "transpose": lambda call: call["input"].permute(call["permutation"]),
    "triangular": lambda call: (torch.triu if call["upper"] else torch.tril)(call["input"], call["diagonal"]),
}


class PyTorch(Backend):
    """PyTorch's eager kernels. The setting `device` is a name that `torch.device` takes."""

    operators = tuple(KERNELS)
    extension_types = EXTENSION_FLOATS

    def __init__(self, device: str = "cpu") -> None:
        try:
            self._device = torch.ones(1, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise Unavailable(f"PyTorch cannot use the device {device}: {error}") from None
        torch.backends.cudnn.allow_tf32 = False

    def describe(self) -> Mapping[str, Any]:
        is_cuda = self._device.type == "cuda"
        hardware = torch.cuda.get_device_name(self._device) if is_cuda else torch.backends.cpu.get_cpu_capability()
        settings = {"device": str(self._device), "hardware": hardware}
        return {"name": "PyTorch", "version": str(torch.__version__), "settings": settings}

    def run(self, graph: CaseGraph) -> dict[str, Array]:
        values = {name: self._to_torch(array) for name, array in graph.inputs.items()}
        for node in graph.nodes:
            shapes = [graph.tensors[name].shape for name in node.outputs]
            given = node.with_operands(values.__getitem__)
            operands = {name: given.get(name) for name in node.operator.operands}
            try:
                results = KERNELS[node.name]({**node.resolved(graph.tensors), **operands, "shape": shapes[0]})
            except RuntimeError as error:
                if any(words in str(error) for words in _NOT_IMPLEMENTED):
                    raise Unsupported(str(error)) from None
                raise
            for name, shape, y in zip(node.outputs, shapes, results if isinstance(results, list) else [results]):
                values[name] = (y.to(torch.uint8) if y.dtype == torch.bool else y).reshape(shape)
        return {name: _to_numpy(values[name]) for name in graph.outputs}

    def _to_torch(self, array: Array) -> torch.Tensor:
        """Return an array as a tensor on the device. It goes by its bits, since PyTorch reads no type of ml_dtypes."""
        bits = np.array(array, order="C").view(f"i{array.itemsize}")
        return torch.from_numpy(bits).view(_torch_type(name_of_dtype(array.dtype))).to(self._device)


def _to_numpy(tensor: torch.Tensor) -> Array:
    bits = tensor.cpu().contiguous().view(getattr(torch, f"int{8 * tensor.itemsize}"))
    return bits.numpy().view(_data_type(tensor.dtype))

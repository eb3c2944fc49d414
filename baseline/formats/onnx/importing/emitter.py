"""Building the WebNN nodes of an imported model, with constant folding."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ....core.data_types import DATA_TYPES, FORMATS, Array, cast_number, convert
from ....core.definition import Output
from ....core.evaluate import evaluate
from ....graph.program import Node
from ....ops import OPERATORS, Operator
from .deferred import Deferred
from .limits import MAX_NODES, MemoryBudget, check_elements, check_limit
from .values import BOOL, SampledAxis, Value, refuse_unless, webnn_type_name

# NumPy folds these operators for every type and for empty tensors, mostly without a copy.
_VIEWS: dict[str, Callable[[Array, Mapping[str, Any]], Array]] = {
    "identity": lambda data, call: data,
    "reshape": lambda data, call: data.reshape(call["newShape"]),
    "transpose": lambda data, call: data.transpose(call["permutation"]),
}
_NEVER_FOLDED = {"dequantizeLinear"}  # so that quantized weights stay quantized
_ROUNDED_OPTIONS = ("alpha", "beta", "epsilon")  # WebNN casts these to the operand's type; ONNX keeps float32
_MAX_OPTION_ULPS = 2  # under a square root, this is one ULP


class Emitter:
    """The builder that converters use to add WebNN nodes. A node whose operands are all constants is computed at once.

    A call such as `emit("add", x, 1)` takes the spec's arguments and options. A number or an array may be given for an
    operand.
    """

    def __init__(self, taken: Iterable[str], budget: MemoryBudget) -> None:
        self.nodes: list[Node] = []
        self.ambiguity = ""  # converters set these two for the current layer; see `Layer`
        self.sampled_axes: list[SampledAxis] = []
        self.constants: dict[str, Value] = {}  # only those that some node reads
        self.deferred: dict[str, Deferred] = {}
        self.budget = budget
        self._taken, self._stem, self._serials, self._calls = set(taken), "", count(1), 0

    def start(self, stem: str) -> None:
        """Begin a new layer. Its intermediate operands will be named `stem:1`, `stem:2` and so on."""
        self.nodes, self._stem, self._serials = [], stem, count(1)
        self.ambiguity, self.sampled_axes = "", []

    def fresh_name(self) -> str:
        """Return an operand name that neither the model nor an earlier call has used."""
        name = next(name for i in self._serials if (name := f"{self._stem}:{i}") not in self._taken)
        self._taken.add(name)
        return name

    def unique_name(self, wanted: str) -> str:
        """Return `wanted` for a value of a subgraph, with a number added if that name is in use."""
        name = next(name for i in count() if (name := f"{wanted}#{i}" if i else wanted) not in self._taken)
        self._taken.add(name)
        return name

    def constant(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Return a new constant with this data."""
        if dtype is not None and (data_type := webnn_type_name(np.dtype(dtype))) in FORMATS:
            data = convert(data, data_type)
        with np.errstate(over="ignore"):
            return Value.of(self.fresh_name(), np.asarray(data, dtype, order="C"))

    def defer(self, shape: Sequence[int], dtype: DTypeLike, compute: Callable[[], Array]) -> Value:
        """Return a new constant that is not held in memory. `compute` gives its data, and must not fail."""
        value = Value(self.fresh_name(), np.dtype(dtype), tuple(shape))
        self.budget.reserve(shape, value.dtype.itemsize)  # a backend that reads WebNN is sent all of them at once
        self.deferred[value.name] = Deferred(value, compute)
        return value

    def full(self, shape: Sequence[int], fill: Any, dtype: np.dtype[Any]) -> Value:
        """Return a new constant filled with one value, if the memory budget allows it."""
        self.budget.reserve(shape, dtype.itemsize)
        return self.constant(np.full(shape, fill, dtype))

    def __call__(self, operator: str, /, *arguments: Any, **options: Any) -> Value:
        """Add a node, and return its first output."""
        return self.many(operator, *arguments, **options)[0]

    def many(self, name: str, /, *arguments: Any, **options: Any) -> list[Value]:
        """Add a node, or compute it if its operands are constants, and return all its outputs."""
        self._calls += 1
        check_limit(self._calls, 10 * MAX_NODES, "the model needs at least {} WebNN operators")
        operator = OPERATORS[name]
        given = {parameter.name: value for parameter, value in zip(operator.positional, arguments)} | options
        call = {key: value for key, value in given.items() if value is not None}
        operands = self._operands(operator, call)
        primary_input = _as_list(call[operator.primary_input])[0]
        if primary_input.data is not None and name in _VIEWS:
            view = _VIEWS[name](primary_input.data, call)
            self.budget.reserve(view.shape, 0 if view.flags.c_contiguous else view.itemsize)
            return [self.constant(view)]
        if primary_input.is_narrow and any(_changes_in(primary_input, call.get(key, 0)) for key in _ROUNDED_OPTIONS):
            widened = {key: self.widened(value) if isinstance(value, Value) else value for key, value in call.items()}
            return [self.cast(self(name, **widened), primary_input.dtype)]
        outputs = operator.define(_with_operands(operator, call, lambda value: value.tensor))
        dtypes = [_onnx_type(operator, primary_input, output) for output in outputs]
        if name not in _NEVER_FOLDED and all(value.data is not None for value in operands):
            return [self._folded(output, dtype) for output, dtype in zip(outputs, dtypes)]
        results = [Value(self.fresh_name(), dtype, tuple(output.shape)) for output, dtype in zip(outputs, dtypes)]
        self.record(operator, call, results)
        return results

    def record(self, operator: Operator, call: Mapping[str, Any], results: Sequence[Value]) -> None:
        """Append a node to the current layer, without trying to compute it."""
        for result in results:
            check_elements(result.shape)
        named = _with_operands(operator, call, self._read)
        plain = {k: v if k in operator.operands else operator.parameters[k].convert(v) for k, v in named.items()}
        self.nodes.append(Node(operator.name, plain, tuple(result.name for result in results)))

    def copy(self, source: Value, result: Value) -> None:
        """Append a node that defines `result` as a copy of `source`, even if that is a constant."""
        self.record(OPERATORS["identity"], {"input": source}, [result])

    def _read(self, value: Value) -> str:
        """Return the name of an operand that a node reads, after checking that WebNN can hold it."""
        refuse_unless(value.has_webnn_type, f"WebNN has no {value.data_type}")
        refuse_unless(value.size, "WebNN has no empty tensors")
        if value.data is not None:
            self.constants[value.name] = value
        return value.name

    def _operands(self, operator: Operator, call: dict[str, Any]) -> list[Value]:
        """Replace each number or array operand in `call` by a constant, and return all the operands."""
        keys = [key for key in operator.operands if key in call]
        typed = [call[key] for key in keys if isinstance(call[key], Value) and key != "condition"]
        for key in keys:
            if isinstance(call[key], np.ndarray):
                call[key] = self.constant(call[key])
            elif not isinstance(call[key], Value | list):
                call[key] = self.constant(call[key], typed[0].dtype)
        return [value for key in keys for value in _as_list(call[key])]

    def _folded(self, output: Output, dtype: np.dtype[Any]) -> Value:
        self.budget.reserve(output.shape, dtype.itemsize)
        return self.constant(evaluate(output).view(dtype))

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """Return `x` with this shape. No node is added if it has that shape already."""
        return x if tuple(shape) == x.shape else self("reshape", x, shape)

    def transpose(self, x: Value, permutation: Sequence[int]) -> Value:
        """Return `x` with its axes permuted. No node is added for the identity permutation."""
        return x if list(permutation) == list(range(x.rank)) else self("transpose", x, permutation=permutation)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        """Return `x` broadcast to this shape. No node is added if it has that shape already."""
        return x if tuple(shape) == x.shape else self("expand", x, shape)

    def slice(self, x: Value, axis: int, start: int, size: int) -> Value:
        """Return `size` elements of `x` along one axis, from `start`."""
        if size == x.shape[axis]:
            return x
        starts, sizes = [0] * x.rank, list(x.shape)
        starts[axis], sizes[axis] = start, size
        return self("slice", x, starts, sizes)

    def take(self, x: Value, indices: ArrayLike, axis: int) -> Value:
        """Return the elements of `x` at constant indices along one axis."""
        return self("gather", x, np.asarray(indices, np.int32), axis=axis)

    def cast(self, x: Value, to: DTypeLike) -> Value:
        """Return `x` cast to an ONNX type, which may be bool."""
        dtype = np.dtype(to)
        if dtype == x.dtype:
            return x
        if dtype == BOOL:
            return self("notEqual", x, 0)
        refuse_unless(webnn_type_name(dtype) in DATA_TYPES, f"WebNN has no {dtype}")
        return self("cast", x, webnn_type_name(dtype))

    def widened(self, x: Value) -> Value:
        """Return `x` cast to float32 if it has 16 bits, and otherwise `x` itself."""
        return self.cast(x, np.float32) if x.is_narrow else x


def _as_list(operand: Value | list[Value]) -> list[Value]:
    return operand if isinstance(operand, list) else [operand]


def _with_operands(operator: Operator, call: Mapping[str, Any], replace: Callable[[Value], Any]) -> dict[str, Any]:
    """Return a copy of a call's arguments with `replace` applied to each operand."""
    replaced = dict(call)
    for key in operator.operands:
        if key in call:
            replaced[key] = [*map(replace, call[key])] if isinstance(call[key], list) else replace(call[key])
    return replaced


def _changes_in(operand: Value, option: float) -> bool:
    """Return whether rounding an option to an operand's type would change it by more than the permitted error."""
    error = abs(float(cast_number(option, operand.data_type)) - option)
    return error > _MAX_OPTION_ULPS * FORMATS[operand.data_type].epsilon * abs(option)


def _onnx_type(operator: Operator, primary_input: Value, output: Output) -> np.dtype[Any]:
    """Return an output's type in ONNX, which has bool where WebNN has the uint8 of a comparison."""
    limits = operator.limits.get("output")
    is_predicate = limits is not None and limits.data_types == ("uint8",)
    keeps_bool = primary_input.dtype == BOOL and output.data_type == "uint8" and "dataType" not in operator.parameters
    return BOOL if is_predicate or keeps_bool else np.dtype(output.data_type)

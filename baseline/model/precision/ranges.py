"""Finding where a model's own data types overflow, or underflow to nothing, and whether the engine escapes that."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...accuracy.profile import FLOAT16
from ...core.data_types import TYPES, Array, convert, data_type_of, is_float_array, type_of
from ...failures.verdict import Status, Symptom
from ...formats.onnx.importing import ImportedModel, Layer
from ...ops.traits import Kind
from ..comparing import ABOVE_NOISE, GROSS_ERROR
from ..distance import Arrays, error_sizes
from ..outcome import Outcome
from ..subgraph import Subgraph
from .output_error import ErrorMeasure, OutputError
from .running import Lookup, holds_floats, run_layer, widened

FLOAT16_SMALLEST = TYPES["float16"].format.smallest_subnormal
_FEW_BITS = 32 * FLOAT16_SMALLEST  # a smaller number is rounded by more than 1%
_MASK_SHARE = 0.9  # of a type's lowest number; a value below that is a mask
_CHANGED = 0.1  # of a row's largest value: more than rounding explains
_NEARLY_ALL = 0.99
_SPOILED = 0.05  # of the model's output: more than float16's rounding explains
_UNDECIDED = "so the output depends on where the engine keeps float32"
_HAVE_POLES = ("div", "reciprocal", "log", "pow", "reduceLogSum")  # infinite at zero, which is no overflow


@dataclass(eq=False)
class OutOfRange:
    """A layer whose inputs fit the model's types, but whose result does not."""

    layer: Layer
    is_overflow: bool  # and else an underflow
    data_type: str
    reached: float  # the largest magnitude among the lost values; infinite if float32 cannot hold it either
    limit: float  # the largest or the smallest magnitude that the type holds
    largest_input: float
    count: int  # of the lost values
    size: int
    part: str = ""  # where they lie, if that is simple to say
    constant: str = ""  # the name of a constant that it reads, if that is what overflowed
    is_mask: bool = False  # they were masks already, and became -infinity
    changes_values: bool = False  # a later layer's result would fit the type again, but is wrong
    path: list[Layer] = field(default_factory=list)  # the layers that write or read the values while they do not fit


@dataclass(frozen=True, slots=True)
class Consequence:
    """What leaving the range does to the model's output, both measured against a run that stays in float32 there."""

    of_types: OutputError  # the error of the reference, which follows the model's types
    of_engine: OutputError | None  # None if the engine did not run the whole model

    @property
    def is_spoiled(self) -> bool:
        """Whether the model's types change its output by more than rounding does."""
        return self.of_types.size > _SPOILED

    @property
    def is_escaped(self) -> bool:
        """Whether the engine gives the output of a run that stays in float32, and not that of the model's types."""
        return self.of_engine is not None and self.of_engine.size < min(_SPOILED, self.of_types.size / 4)


class Ranges:
    """Finds the layers whose results overflow or underflow the model's types, as the layers run one by one.

    Values that leave float16's range are carried on in float32 until they fit again. The layers after that get sound
    inputs, so they are still worth checking, and one overflow neither hides nor causes another.
    """

    def __init__(self, model: ImportedModel) -> None:
        self._model = model
        self._final = _final_layers(model)
        self._outputs = {info.name for info in model.model.graph.output}
        self._carried: dict[str, tuple[Array, list[OutOfRange]]] = {}  # a float32 value, and why it does not fit
        self._unread = Counter(name for layer in model.layers for name in layer.inputs)
        self._found: list[OutOfRange] = []
        self.magnitudes: dict[Layer, float] = {}  # each layer's largest finite float that is no mask
        self.consequence: Consequence | None = None

    @property
    def found(self) -> list[OutOfRange]:
        """Each overflow, and each underflow that matters, in the order in which the layers ran."""
        is_harmless = self.consequence is not None and not self.consequence.is_spoiled

        def matters(x: OutOfRange) -> bool:
            return (x.is_overflow and not x.is_mask) or (x.changes_values and not (is_harmless and x.path))

        return list(filter(matters, self._found))

    @cached_property
    def affected(self) -> set[Layer]:
        """The layers that have two right results together, as an engine may keep float32 between them.

        It must not be read until every layer has been observed.
        """
        return {layer for x in self._found if x.changes_values or not x.is_mask for layer in x.path}

    def observe(self, subgraph: Subgraph, outputs: Arrays) -> Arrays:
        """Take note of one layer's outputs, and return the values to feed on."""
        (layer,) = subgraph.layers
        floats = {x: outputs[x] for x in layer.outputs if x in outputs and holds_floats(self._model, x)}
        if floats:
            self.magnitudes[layer] = max(map(_largest, floats.values()))
        carried = self._take_carried(layer)
        if not layer.nodes:
            return outputs
        self._found += self._quantized_to_nothing(layer, subgraph, outputs)
        if not carried and not any(map(_may_be_out_of_range, floats.values())):
            return outputs
        self._found += _from_infinite_constant(layer, subgraph, floats)
        causes = list(dict.fromkeys(cause for _, causes in carried.values() for cause in causes))
        inputs = {**subgraph.inputs, **{name: array for name, (array, _) in carried.items()}}
        fed_on = dict(outputs)
        for name, wide in run_layer(self._model, layer, inputs, widen=True).items():
            if name in floats and (lost := _lost(wide, floats[name], subgraph, bool(causes))).any():
                self._carry(layer, name, wide, causes or [self._new(layer, wide, floats[name], lost, subgraph)])
            elif causes and _is_changed(wide, outputs[name]):
                fed_on[name] = convert(wide, data_type_of(outputs[name]))
                if name in floats:
                    self.magnitudes[layer] = _largest(wide)
                for cause in causes:
                    cause.changes_values = True
        for cause in causes:
            cause.path.append(layer)
        return fed_on

    def _take_carried(self, layer: Layer) -> dict[str, tuple[Array, list[OutOfRange]]]:
        """Return those of a layer's inputs that are carried in float32, and forget any that no other layer needs."""
        carried = {name: self._carried[name] for name in layer.inputs if name in self._carried}
        self._unread.subtract(layer.inputs)
        for name in carried.keys() - self._outputs:
            if not self._unread[name]:
                del self._carried[name]
        return carried

    def _new(self, layer: Layer, wide: Array, narrow: Array, lost: Array, subgraph: Subgraph) -> OutOfRange:
        reached, record = float(np.abs(wide[lost]).max()), type_of(narrow)
        read = _floats(subgraph.data)
        found = OutOfRange(
            layer,
            is_overflow=reached > 1,
            data_type=record.name,
            reached=reached,
            limit=record.highest if reached > 1 else FLOAT16_SMALLEST,
            largest_input=max(map(_largest, _floats(subgraph.inputs) or read), default=0),
            count=int(np.count_nonzero(lost)),
            size=wide.size,
            is_mask=wide[lost].max() < -1 and any(_is_mask(array).any() for array in read),
            path=[layer],
        )
        self._found.append(found)
        return found

    def _carry(self, layer: Layer, name: str, wide: Array, causes: list[OutOfRange]) -> None:
        if any(cause.data_type != "float16" for cause in causes):  # float32 has no more range than the type
            self.magnitudes[layer] = causes[0].limit
        else:
            self._carried[name] = wide, causes
            self.magnitudes[layer] = _largest(wide[~_is_mask(wide, "float16")] if causes[0].is_mask else wide)
            for cause in causes:
                cause.changes_values |= name in self._outputs and not cause.is_mask

    def _quantized_to_nothing(self, layer: Layer, subgraph: Subgraph, outputs: Arrays) -> Iterator[OutOfRange]:
        """Yield an underflow if a layer quantizes its input to zero, or the smaller part of a model's output."""
        node = layer.nodes[-1]
        if not node.operator.traits.quantizes or (result := outputs.get(node.outputs[0])) is None or result.size < 2:
            return
        if layer not in self._final and result.min() != result.max():
            return
        names = [node[key] for key in ("input", "scale", "zeroPoint")]
        operands = run_layer(self._model, replace(layer, outputs=(*names, node.outputs[0])), subgraph.inputs)
        x, scale, zero = (operands[name].astype(np.float32) for name in names)
        if scale.size > 1:
            return
        record = type_of(result)
        x = np.clip(x, *((limit - zero) * scale for limit in record.range))  # clipping may stand for a ReLU
        steps = operands[node.outputs[0]].astype(np.float32) - zero
        if (error := ErrorMeasure({"": x})({"": steps * scale})).zeroed >= _NEARLY_ALL:
            lost = np.abs(x[steps == 0])
            sizes = float(lost.max()), scale.item(), _largest(x), lost.size, x.size
            yield OutOfRange(layer, False, record.name, *sizes, error.part, changes_values=True)

    def excuse_layer(self, layer: Layer, outcome: Outcome) -> Outcome:
        """Return the outcome of a layer that has just been observed, explained if a partial result of it overflowed.

        Its error bounds allow that. It passes if the model has already overflowed there, and otherwise still `differs`.
        """
        if outcome.status is not Status.DIFFERS or outcome.cause not in (GROSS_ERROR, ABOVE_NOISE):
            return outcome
        message = f"{outcome.message}, which an overflow of a partial result, such as a sum, can explain"
        if any(layer in x.path[-1:] for x in self._found if x.is_overflow and not x.is_mask):
            return replace(outcome, status=Status.PASS, message=message, cause="", symptom=Symptom.NONE)
        is_explained = outcome.cause == GROSS_ERROR and not outcome.second_opinion
        return replace(outcome, message=message) if is_explained else outcome

    def settle(self, whole: Outcome, want: Arrays, got: Arrays, fed_on: Lookup) -> Outcome:
        """Return the whole model's outcome, which accuses no engine of keeping float32 or of following the types.

        `want` and `got` are the reference's and the engine's outputs, and `fed_on` has what `observe` returned.
        """
        names = [name for name in want if data_type_of(want[name]) in TYPES]
        has_run = all(name in got and got[name].shape == want[name].shape for name in names)
        if not names or not any(cause.changes_values and cause.path for cause in self._found):
            return _with_worst_part(whole, {name: want[name] for name in names}, got) if has_run else whole
        wide = {name: self._carried[name][0] if name in self._carried else fed_on[name] for name in names}
        measure = ErrorMeasure(wide)
        self.consequence = result = Consequence(measure(want), measure(got) if has_run else None)
        if not has_run or whole.status not in (Status.PASS, Status.DIFFERS):
            return whole
        if result.is_escaped and (result.is_spoiled or whole.status is not Status.PASS):
            error, largest = error_sizes({name: widened(array) for name, array in wide.items()}, got)
            message = "it gives the result of float32 where the model's types are too narrow"
            return Outcome(Status.PASS, message, error=error, largest_error=largest, fallback=whole.fallback)
        if not result.is_spoiled:
            return whole
        if whole.status is Status.PASS and ErrorMeasure({x: want[x] for x in names})(got).size < _SPOILED:
            return replace(whole, message="it follows the model's types, and so loses the result", over_noise=None)
        return Outcome(Status.UNCHECKED, f"the model's types are too narrow, {_UNDECIDED}", fallback=whole.fallback)

    def excuse_second_run(self, whole: Outcome) -> Outcome:
        """Return the outcome of the whole model's second run, which is the one that has been observed."""
        cause = next((x for x in self.found if x.changes_values and x.path), None)
        if cause is None or whole.status is not Status.DIFFERS:
            return whole
        message = f"on other inputs, layer {cause.layer.name!r} leaves the range of {cause.data_type}, {_UNDECIDED}"
        return Outcome(Status.UNCHECKED, message, fallback=whole.fallback)


def _from_infinite_constant(layer: Layer, subgraph: Subgraph, outputs: Arrays) -> Iterator[OutOfRange]:
    """Yield an overflow if a constant that is infinite in float16 gives NaN or +infinity, as a mask times 0 does."""
    count = sum(np.count_nonzero(~(widened(array) < math.inf)) for array in outputs.values())
    if count and all(np.isfinite(array).all() for array in _floats(subgraph.inputs)):
        infinite = [name for name, x in subgraph.data.items() if x.dtype == np.float16 and np.isinf(x).any()]
        sizes = int(count), sum(array.size for array in outputs.values())
        for name in infinite[:1]:
            yield OutOfRange(layer, True, "float16", math.inf, FLOAT16.largest, 0, *sizes, constant=name)


def _with_worst_part(whole: Outcome, want: Arrays, got: Arrays) -> Outcome:
    """Add the error of an output's smaller values to an outcome, if that is far larger than its overall error."""
    if not whole.error or whole.probe:
        return whole
    error = ErrorMeasure(want)(got)
    return replace(whole, worst_part=error) if error.part and error.size > max(_SPOILED, 4 * whole.error) else whole


def _final_layers(model: ImportedModel) -> set[Layer]:
    """Return the layers whose values reach an output of the model with no arithmetic in between."""
    wanted, final = {info.name for info in model.model.graph.output}, set()
    for layer in reversed(model.layers):
        if not wanted.isdisjoint(layer.outputs):
            final.add(layer)
            traits = [node.operator.traits for node in layer.nodes]
            if all(x.kind is Kind.MOVEMENT or x.converts or x.quantizes or x.dequantizes for x in traits):
                wanted.update(layer.inputs)
    return final


def _floats(arrays: Arrays) -> list[Array]:
    return [array for array in arrays.values() if is_float_array(array) and array.size]


def _is_mask(array: Array, data_type: str = "") -> Array:
    return np.asarray(widened(array) <= _MASK_SHARE * TYPES[data_type or data_type_of(array)].lowest)


def _largest(array: Array) -> float:
    """Return the largest magnitude, leaving out NaNs, infinities and masks."""
    wide = widened(array)
    low, high = float(wide.min(initial=0)), float(wide.max(initial=0))
    if low > _MASK_SHARE * type_of(array).lowest and high < math.inf:
        return max(-low, high)
    return float(np.abs(wide[np.isfinite(wide) & ~_is_mask(array)]).max(initial=0))


def _row_peaks(array: Array) -> Array:
    """Return the largest magnitude along the last axis, which in a transformer is that of one token."""
    return np.asarray(np.abs(np.atleast_1d(widened(array))).max(-1, keepdims=True))


def _may_be_out_of_range(array: Array) -> bool:
    """Return whether a layer is worth computing in float32. The engine may have saturated or flushed its result."""
    if array.dtype != np.float16:
        return not np.isfinite(array).all()
    peaks = _row_peaks(array)
    return not (peaks.max() < FLOAT16.largest / 2 and peaks.min() >= FLOAT16.smallest_normal)


def _lost(wide: Array, narrow: Array, subgraph: Subgraph, is_carried: bool) -> Array:
    """Return which elements overflow the type of `narrow`, or else which lie in a row that float16 all but loses."""
    is_infinite = np.isinf(wide)
    if is_infinite.any() and not is_carried:
        read = _floats(subgraph.data)
        has_pole = any(node.name in _HAVE_POLES for layer in subgraph.layers for node in layer.nodes)
        if all(np.isfinite(x).all() for x in read) and not (has_pole and not all(x.all() for x in read)):
            return np.asarray(is_infinite)
    rounded = convert(wide, data_type_of(narrow))
    if (overflows := np.isinf(rounded) & ~is_infinite).any():
        return np.asarray(overflows)
    is_tiny = (_row_peaks(wide) < _FEW_BITS) & (narrow.dtype == np.float16)
    return np.asarray(is_tiny & np.atleast_1d(rounded != wide)).reshape(wide.shape)


def _is_changed(wide: Array, narrow: Array) -> bool:
    """Return whether some row of `narrow` is further from `wide` than rounding explains."""
    if wide.dtype.kind != "f" or not wide.size:
        return not np.array_equal(wide, narrow)
    is_compared = np.isfinite(wide) & ~_is_mask(wide, "float16")
    wide, narrow = np.where(is_compared, wide, 0), np.where(is_compared, widened(narrow), 0)
    return not (_row_peaks(narrow - wide) <= _CHANGED * _row_peaks(wide) + FLOAT16_SMALLEST).all()

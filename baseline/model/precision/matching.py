"""Finding which tensors of a converted model stand for which tensors of its original."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.data_types import Array, convert, is_float, saturate
from ...formats.onnx.importing import ImportedModel, Layer
from .effects import AccurateRun, local_error, relative_size
from .running import holds_floats, run_layer

_SUFFIX = re.compile(r"_quantized$")  # ONNX Runtime's QOperator form adds it to a tensor's name
_QUANTIZED_FORM = re.compile(r"^(?:QLinear|Q(?=Gemm))|(?:Integer|NBits|Bnb4|BlockQuantized)$")
_FOLDED = ("Relu", "Clip")  # a quantizer leaves these to the clipping of the quantization
_MAX_DISTANCE = 4  # layers of the original that one converted layer may stand for, if their names differ
_CLOSE, _FAR = 0.05, 0.5  # relative errors


@dataclass(frozen=True, slots=True)
class _Scale:
    """The scale and zero point of a quantized tensor."""

    scale: Array
    zero_point: Array


@dataclass(frozen=True, eq=False)
class Stored:
    """A tensor of the converted model, and the casts and quantizations that it passes before it is read."""

    model: ImportedModel
    name: str
    names: list[str]  # of all its forms
    conversions: list[Layer]
    scales: dict[str, _Scale]  # of the model's quantized tensors

    @property
    def data_type(self) -> str:
        """The narrowest data type among the tensor and its cast or quantized copies."""
        return min((self.model.values[name] for name in self.names), key=lambda x: x.dtype.itemsize).data_type

    def decode(self, array: Array) -> Array:
        """Return, in float32, what its readers get if the tensor has this value."""
        name = self.name
        for layer in self.conversions:
            ((name, array),) = run_layer(self.model, layer, {name: array}).items()
        if (scale := self.scales.get(name)) is None:
            return array.astype(np.float32)
        return np.asarray((array.astype(np.float32) - scale.zero_point) * scale.scale)

    def encode(self, array: Array) -> Array:
        """Return float32 values in the tensor's own type."""
        data_type = self.model.values[self.name].data_type
        with np.errstate(all="ignore"):
            if (scale := self.scales.get(self.name)) is None:
                return convert(array, data_type)
            if is_float(data_type):
                return convert(array / scale.scale, data_type)
            return np.asarray(saturate(np.rint(array / scale.scale) + scale.zero_point, data_type))


def stored_tensors(model: ImportedModel, original: ImportedModel) -> dict[str, Stored]:
    """Return the converted model's tensors that hold real numbers, by name. A mere conversion of one is not listed."""
    scales, unchanged = _scales(model), {(layer.name, layer.op_type) for layer in original.layers}
    paths: dict[str, tuple[str, list[Layer]]] = {}  # for each form, its tensor and the conversions that lead to it
    for name in (*model.inputs_of(model.layers), *(name for layer in model.layers for name in layer.outputs)):
        if holds_floats(model, name) or name in scales:
            paths[name] = name, []
    for layer in model.layers:
        read = model.inputs_of([layer])
        is_added = layer.op_type in ("Cast", "QuantizeLinear", "DequantizeLinear") and bool(layer.nodes)
        is_added &= (layer.name, layer.op_type) not in unchanged
        if is_added and len(read) == 1 and read[0] in paths and layer.outputs[0] in paths:
            source, conversions = paths[read[0]]
            paths[layer.outputs[0]] = source, [*conversions, layer]
    forms = defaultdict[str, list[str]](list)
    for name, (source, _) in paths.items():
        forms[source].append(name)
    return {
        source: Stored(model, source, names, max((paths[name][1] for name in names), key=len), scales)
        for source, names in forms.items()
    }


def _scales(model: ImportedModel) -> dict[str, _Scale]:
    """Return the constant scale of each quantized tensor: its writer's, or else its input's or a dequantizer's."""
    scales: dict[str, _Scale] = {}
    weights = model.graph.weights
    for layer in model.layers:
        read = model.inputs_of([layer])
        if len(read) == 1 and (own := scales.get(read[0])) and not own.scale.ndim:  # as in a MaxPool of bytes
            scales |= {name: own for name in layer.outputs if model.values[name].dtype == model.values[read[0]].dtype}
        for node in layer.nodes:
            is_written = node.operator.traits.quantizes and node.outputs[0] in layer.outputs
            is_read = node.operator.traits.dequantizes and layer.op_type == "DequantizeLinear"
            if not (is_written or (is_read and node["input"] in read and node["input"] not in scales)):
                continue
            name = node.outputs[0] if is_written else node["input"]
            if node["scale"] in weights and node["zeroPoint"] in weights and layer.op_type != "DynamicQuantizeLinear":
                scale, zero_point = (weights[node[key]].astype(np.float32) for key in ("scale", "zeroPoint"))
                if scale.size == 1:
                    scales[name] = _Scale(scale.reshape(()), zero_point.reshape(()))
                elif all(size in (1, full) for size, full in zip(scale.shape, model.values[name].shape)):
                    scales[name] = _Scale(scale, zero_point)
    return scales


def _tensor_names(tensor: Stored) -> list[str]:
    return [*reversed(tensor.names), *(_SUFFIX.sub("", name) for name in tensor.names)]


class Matcher:
    """Pairs tensors as the converted model runs: by name where that fits, and otherwise by their place and values."""

    def __init__(self, original: AccurateRun, converted: ImportedModel, stored: dict[str, Stored]) -> None:
        self._original, self._converted = original, converted
        self._producers = {name: layer for layer in converted.layers for name in layer.outputs}
        self._readers = defaultdict[str, list[Layer]](list)
        for layer in original.order:
            for name in layer.inputs:
                self._readers[name].append(layer)
        self._layers = {layer.name: layer for layer in original.order}
        self._named: dict[str, str] = {}
        self._reserved: set[str] = set()
        for candidates in (_tensor_names, self._outputs_of_namesake):
            for tensor in (tensor for tensor in stored.values() if tensor.name not in self._named):
                free = (name for name in candidates(tensor) if name not in self._reserved and self._fits(name, tensor))
                if chosen := next(free, None):
                    self._named[tensor.name] = chosen
                    self._reserved.add(chosen)
        self._originals: dict[str, str] = {}  # by the name of any form of a converted tensor
        self.matched: dict[str, Stored] = {}  # by the original's name

    def match(self, tensor: Stored, value: Array) -> str | None:
        """Return the original's name for a tensor, if it has one. `value` is computed from the original's values."""
        named = self._named.get(tensor.name)
        name = None if named in self.matched else named
        if tensor.name in self._producers and (name is None or self._error(name, value) > _FAR):
            name = self._by_place(tensor, value, name, has_name=named is not None)
        if name is not None:
            self.matched[name] = tensor
            self._originals |= dict.fromkeys(tensor.names, name)
        return name

    def _fits(self, name: str, tensor: Stored) -> bool:
        model = self._original.model
        shape = self._converted.values[tensor.name].shape
        return name in model.values and holds_floats(model, name) and model.values[name].shape == shape

    def _error(self, name: str, value: Array) -> float:
        want = self._original.values[name]
        return relative_size(local_error(want, value), want)

    def _outputs_of_namesake(self, tensor: Stored) -> list[str]:
        """Return the tensor's counterpart among the outputs of the original's layer with the name of its writer."""
        layer = self._producers.get(tensor.name)
        twin = layer and self._layers.get(layer.name)
        if layer and twin and (twin.op_type, len(twin.outputs)) == (layer.op_type, len(layer.outputs)):
            return [twin.outputs[layer.outputs.index(tensor.name)]]
        return []

    def _by_place(self, tensor: Stored, value: Array, named: str | None, has_name: bool) -> str | None:
        """Return the best match among the original's tensors that are computed from the same matched ones.

        That is one with nearly these values, or else `named`, or else the closest from the same operator. A wrong name
        comes from two exports that number their nodes differently.
        """
        layers = layers_behind(self._converted, self._producers, tensor.name, self._originals)
        read = self._converted.inputs_of(layers)
        operator = _QUANTIZED_FORM.sub("", self._producers[tensor.name].op_type)
        errors, alike = {}, []
        for name, path in self._following([self._originals.get(name, name) for name in read]):
            if self._fits(name, tensor) and (has_name or name not in self._reserved):
                errors[name] = self._error(name, value)
                if path[0].op_type == operator and all(layer.op_type in _FOLDED for layer in path[1:]):
                    alike.append(name)
        best_alike = min(alike, key=errors.__getitem__, default=None)
        for best in (best_alike, min(errors, key=errors.__getitem__, default=None)):
            if best is not None and errors[best] < _CLOSE:
                return best
        return named or best_alike

    def _following(self, sources: list[str]) -> Iterator[tuple[str, list[Layer]]]:
        """Yield the original's unmatched tensors shortly after `sources`, each with the layers that lead to it."""
        ends: list[tuple[str, list[Layer]]] = [(name, []) for name in sources]
        seen = set[str]()
        for _ in range(_MAX_DISTANCE):
            steps = [(layer, path) for name, path in ends for layer in self._readers[name]]
            reached = {name: [*path, layer] for layer, path in steps for name in layer.outputs}
            ends = [(name, path) for name, path in reached.items() if name not in self.matched and name not in seen]
            seen.update(reached)
            yield from ends


def layers_behind(model: ImportedModel, producers: dict[str, Layer], name: str, known: Container[str]) -> list[Layer]:
    """Return the layers that compute a tensor from `known` tensors and the model's inputs, in the file's order."""
    found, waiting = set(), [name]
    while waiting:
        if (layer := producers.get(waiting.pop())) and layer not in found:
            found.add(layer)
            waiting += [name for name in layer.inputs if name not in known]
    return [layer for layer in model.layers if layer in found]

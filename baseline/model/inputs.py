"""The values of a model's inputs: the user's, converted to the declared types, or drawn at random to suit the model."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import ValueInfoProto, helper

from ..core.data_types import FORMATS, TYPES, Array, convert, name_of_dtype
from ..formats.onnx.importing import ImportedModel
from ..formats.onnx.importing.values import Value
from ..graph.model import Graph
from ..ops.traits import Kind
from ..support.errors import InputError, brief

Given: TypeAlias = Mapping[Any, Array]  # a user's arrays, each by an input's name or by its position

_FACTOR = re.compile(r"speed|scale|temperature")  # a random value of these could make an output empty or huge
_SAMPLE_RATE = re.compile(r"^sr$|sampl\w*rate")


def converted_inputs(declared: Sequence[ValueInfoProto], given: Given) -> dict[str, Array]:
    """Match the user's arrays to the model's inputs, and convert each to its input's type. Floats may be rounded."""
    types = {info.name: info.type.tensor_type.elem_type for info in declared}
    names, arrays = list(types), {}
    for key, array in given.items():
        if isinstance(key, int) and key >= len(names):
            raise InputError(f"an array is given for input number {key}, but the inputs are {brief(names, 300)}")
        name = names[key] if isinstance(key, int) else key
        is_known = types.get(name) in helper.get_all_tensor_dtypes()
        arrays[name] = _converted(name, array, helper.tensor_dtype_to_np_dtype(types[name])) if is_known else array
    return arrays


def _converted(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    """Return an array in another type of its kind. Any other stays as it is, for the importer to refuse."""
    data_type = name_of_dtype(dtype)
    kinds = {"f" if name_of_dtype(each) in FORMATS else each.kind for each in (array.dtype, dtype)}
    if array.dtype == dtype or not (kinds == {"f"} or kinds <= set("biu") or kinds == set("UO")):
        return array
    with np.errstate(over="ignore"):
        result = convert(array, data_type) if data_type in FORMATS else array.astype(dtype)
    is_lost = np.isinf(result) & np.isfinite(array) if data_type in FORMATS else result != array
    if is_lost.any():
        raise InputError(f"input {brief(name)} must be {dtype}, which cannot hold its value {array[is_lost][0]}")
    return result


def drawn_inputs(
    model: ImportedModel, seed: int | np.random.Generator, known: Mapping[str, Array] | None = None
) -> dict[str, Array]:
    """Return the inputs, with random ones for those not `known`: valid indices, padding masks, and normal floats."""
    random, inputs = np.random.default_rng(seed), dict(known or {})
    for name in (*model.inputs_of(model.layers), *model.needed_inputs()):
        if name not in inputs:
            inputs[name] = drawn_input(model.values[name], model.graph, model.values, random)
    return inputs


def drawn_input(value: Value, graph: Graph | None, values: Mapping[str, Value], random: np.random.Generator) -> Array:
    """Return random data for one input. `graph` shows how it is used, and `values` start with the model's inputs."""
    shape, name = value.shape, value.name.lower()
    length = shape[-1] if shape else 1
    positions = np.broadcast_to(np.arange(length) if shape else 0, shape)
    drawn: Any
    if value.dtype == object:
        drawn = "text"
    elif _is_mask(value):
        drawn = positions < length - length // 8  # padded at the end, so that every token sees another
    elif rows := table_rows(graph, value.name) if graph else 0:
        drawn = positions % rows if "position" in name else random.integers(rows, size=shape)
    elif _is_factor(value):
        drawn = 1
    elif _SAMPLE_RATE.search(name) and value.size == 1 and value.dtype.itemsize > 1:
        drawn = 16_000
    elif is_length(value):
        drawn = next((other.shape[1] for other in values.values() if other.rank > 1), 1)
    elif value.dtype.kind not in "iu" and value.data_type not in ("int4", "uint4"):
        drawn = random.standard_normal(shape)
    else:  # wide integers may be counts, or indices that are worked on first
        drawn = random.integers(*integer_range(value, None) or (0, 1), shape, endpoint=True)
    return np.array(np.broadcast_to(drawn, shape), value.data_type, order="C")


def integer_range(value: Value, graph: Graph | None) -> tuple[int, int] | None:
    """Return the least and the greatest valid value of a boolean, an index, a pixel or a quantized value. Else None."""
    if value.dtype == bool:
        return 0, 1
    if rows := table_rows(graph, value.name) if graph else 0:
        return 0, rows - 1
    record = TYPES.get(value.data_type)
    return (int(record.lowest), int(record.highest)) if record and record.bits <= 8 else None


def _is_mask(value: Value) -> bool:
    return value.dtype == bool or "mask" in value.name.lower()


def _is_factor(value: Value) -> bool:
    return value.is_float and value.rank <= 1 and value.size <= 4 and bool(_FACTOR.search(value.name.lower()))


def is_length(value: Value) -> bool:
    """Return whether an input seems to give the length of each sequence of a batch."""
    return value.dtype.kind == "i" and value.rank == 1 and "len" in value.name.lower()


def varied_inputs(model: ImportedModel, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return inputs for a second run. They differ from `inputs`, but keep their range, so that they suit the model."""
    return {name: np.asarray(_vary(model, name, array), array.dtype) for name, array in inputs.items()}


def _vary(model: ImportedModel, name: str, array: Array) -> Array:
    value = model.values[name]
    if _is_factor(value) or not array.size:
        return array
    if _is_mask(value):  # the padding starts one token earlier
        varied = array.copy()
        if array.ndim:
            varied[..., 1:-1] = array[..., 2:]
        return varied
    if rows := table_rows(model.graph, name):
        return (array.astype(np.int64) + 1) % rows
    if not value.is_float:
        return np.roll(array, 1)
    if not array.any():  # such as a recurrent state at its start
        return np.random.default_rng(0).standard_normal(array.shape) / 8
    return np.roll(array, 1) * 0.75


def table_rows(graph: Graph, name: str) -> int:
    """Return the length of the shortest axis that an input indexes, or 0 if it is not used as indices."""
    copies, lengths = {name}, list[int]()
    for node in graph.nodes:
        if node.operator.takes_indices and node.arguments.get("indices") in copies:
            shape = graph.tensors[node.primary_input].shape
            if node.operator.traits.indexes_leading_axes:
                lengths += shape[: graph.tensors[node["indices"]].shape[-1]]
            else:
                lengths.append(shape[node["axis"]])
        elif node.primary_input in copies and (
            node.operator.traits.kind is Kind.MOVEMENT or node.operator.traits.converts
        ):
            copies.update(node.outputs)
    return min(lengths, default=0)

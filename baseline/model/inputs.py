"""A model's inputs: read from the user's file, or drawn at random to suit the model."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..core.data_types import TYPES, Array
from ..formats.onnx.importing import ImportedModel
from ..graph.model import Graph
from ..ops.traits import Kind
from ..support.errors import InputError, brief
from .limits import MAX_INPUT_BYTES

_ADVICE = "write it with numpy.savez(FILE, NAME=array, ...)"


def read_inputs(path: Path) -> dict[str, Array]:
    """Return the arrays of an .npz file by name, without unpickling anything. Raises InputError for a bad file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_INPUT_BYTES:
                raise InputError(f"{path}: it holds {size:,} bytes, above the limit of {MAX_INPUT_BYTES:,}")
            return {name.removesuffix(".npy"): _read_array(path, archive, name) for name in archive.namelist()}
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError(f"{path}: not a whole .npz file; {_ADVICE}") from None


def _read_array(path: Path, archive: zipfile.ZipFile, name: str) -> Array:
    try:
        with archive.open(name) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError):
        raise InputError(f"{path}: {brief(name)} is not a whole array of numbers; {_ADVICE}") from None
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _input_names(model: ImportedModel) -> list[str]:
    """Return the inputs that a layer reads, or that the model returns as they are."""
    return list(dict.fromkeys([*model.inputs_of(model.layers), *model.graph.needed_inputs]))


def given_inputs(model: ImportedModel, arrays: Mapping[str, Array], path: Path) -> dict[str, Array]:
    """Return the user's arrays, whose types and shapes the importer has checked. Raises InputError if one is absent."""
    names = _input_names(model)
    if missing := [name for name in names if name not in arrays]:
        raise InputError(f"{path}: it has no array for {', '.join(map(brief, missing))}")
    return {name: arrays[name].astype(model.values[name].data_type, copy=False) for name in names}


def drawn_inputs(model: ImportedModel, seed: int) -> dict[str, Array]:
    """Return seeded random inputs that suit their use: valid indices, padding masks, and normal floats."""
    random = np.random.default_rng(abs(seed))
    return {name: np.asarray(_draw(model, name, random), model.values[name].data_type) for name in _input_names(model)}


def _is_mask(model: ImportedModel, name: str) -> bool:
    return model.values[name].dtype == bool or "mask" in name.lower()


def _draw(model: ImportedModel, name: str, random: np.random.Generator) -> Array:
    value = model.values[name]
    shape, record = value.shape, TYPES[value.data_type]
    length = shape[-1] if shape else 1
    positions = np.broadcast_to(np.arange(length) if shape else 0, shape)
    if _is_mask(model, name):
        return np.array(positions < length - length // 8)  # padded at the end, so that every token sees another
    if rows := table_rows(model.graph, name):
        return np.array(positions % rows) if "position" in name.lower() else random.integers(rows, size=shape)
    if record.is_float:
        return random.standard_normal(shape)
    # Narrow integers are pixels or quantized values. Wide ones may be counts, or indices that are worked on first.
    low, high = record.range if record.bits <= 8 else (0, 1)
    return random.integers(int(low), int(high), shape, endpoint=True)


def varied_inputs(model: ImportedModel, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return inputs for a second run. They differ from `inputs`, but keep their range, so that they suit the model."""
    return {name: np.asarray(_vary(model, name, array), array.dtype) for name, array in inputs.items()}


def _vary(model: ImportedModel, name: str, array: Array) -> Array:
    if _is_mask(model, name):  # the padding starts one token earlier
        varied = array.copy()
        if array.ndim:
            varied[..., 1:-1] = array[..., 2:]
        return varied
    if rows := table_rows(model.graph, name):
        return (array.astype(np.int64) + 1) % rows
    if not TYPES[model.values[name].data_type].is_float:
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

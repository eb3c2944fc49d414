"""Choosing a model's second run, which has other inputs and, where dimensions are symbolic, other sizes."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel
from ..support.errors import InputError
from ..support.integers import ceil_div
from .inputs import is_length, varied_inputs
from .tracing import Traced, trace_again
from .whole import WholeRun

_SET_BY_WEIGHTS = re.compile(r"head|hidden|channel|feature|embed|cache_dim")  # symbolic in name only


def second_runs(first: Traced, as_onnx: bool) -> Iterator[WholeRun]:
    """Yield the possible second runs that the reference can compute, the one that changes most first.

    The last has the first run's sizes. That is the only one for a WebNN graph, whose shapes are fixed.
    """
    model = first.model
    for dims in _other_sizes(model) if as_onnx else ():
        with contextlib.suppress(InputError):
            yield WholeRun.of(trace_again(model, varied_inputs(model, _resized(first, dims)), dims), as_onnx)
    varied = varied_inputs(model, first.inputs)
    with contextlib.suppress(InputError):
        if as_onnx and model.traced:  # the engine may take other branches, or find other sizes
            yield WholeRun.of(trace_again(model, varied, model.dims), as_onnx)
        else:
            kept = {name: array for name, array in model.traced.items() if name in varied}
            yield WholeRun.of(Traced(replace(model, traced_outputs=None), varied | kept), as_onnx)


def _other_sizes(model: ImportedModel) -> list[dict[str, int]]:
    """Return sets of sizes to try: a batch of 1 becomes 2, and lengths are halved. Then each change is tried alone."""
    shapes = [model.symbolic_shapes.get(name, ()) for name in model.needed_inputs()]
    used = {size for shape in shapes for size in shape}
    dims = {name: size for name, size in model.dims.items() if name in used and not _SET_BY_WEIGHTS.search(name)}
    leading = {shape[0] for shape in shapes if shape}
    batches = {name: 2 for name, size in dims.items() if size == 1 and (name in leading or "batch" in name.lower())}
    # Dimensions without names that have one size are most likely one dimension.
    batches |= {name: 2 for name, size in dims.items() if batches and size == 1 and re.search(r":\d+$", name)}
    lengths = {name: size for name, size in dims.items() if name not in batches}
    halves = _halved(set(lengths.values()))
    shorter = {name: halves[size] for name, size in lengths.items()}
    changes = [{**model.dims, **change} for change in (batches | shorter, shorter, batches)]
    return [dims for i, dims in enumerate(changes) if dims != model.dims and dims not in changes[:i]]


def _halved(sizes: set[int]) -> dict[int, int]:
    """Halve some sizes. One that is the sum of two others, as a decoder's total length is, stays their sum."""
    halves = {1: 1}
    for size in sorted(sizes):
        sums = (halves[a] + halves[b] for a, b in combinations(halves, 2) if a and b and a + b == size)
        halves[size] = next(sums, ceil_div(size, 2))
    return halves


def _resized(first: Traced, dims: Mapping[str, int]) -> dict[str, Array]:
    """Return the inputs cut or extended to these sizes."""
    model, resized = first.model, {}
    for name, array in first.inputs.items():
        for axis, size in enumerate(model.symbolic_shapes.get(name, ())):
            if isinstance(size, str) and dims[size] != array.shape[axis]:
                # What is added differs from what is there, or mixing up the items of a batch would not show.
                more = varied_inputs(model, {name: array})[name]
                array = np.take(np.concatenate([array, more], axis), np.arange(dims[size]), axis, mode="wrap")
        if is_length(model.values[name]):
            limits = [
                dims[size] for size, old in model.dims.items() if old >= array.max(initial=0) and dims[size] < old
            ]
            array = np.asarray(np.minimum(array, min(limits)), array.dtype) if limits else array
        resized[name] = array
    return resized


def with_symbolic_shapes(first: ImportedModel, second: ImportedModel) -> ImportedModel:
    """Return `first` with a symbolic size wherever a value between layers has another size in `second`."""
    symbols = {(size, second.dims[name]): name for name, size in reversed(list(first.dims.items()))}
    shapes = {}
    for name, value in first.values.items():
        other = second.values.get(name)
        if other and other.rank == value.rank and other.shape != value.shape:
            pairs = zip(value.shape, other.shape)
            shapes[name] = [a if a == b else symbols.get((a, b), f"size_{a}_or_{b}") for a, b in pairs]
    return replace(first, symbolic_shapes=shapes | dict(first.symbolic_shapes))

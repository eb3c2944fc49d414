"""Runs staged outputs and running sums on a batch of lanes at a time. See `definition.Lane` for what a lane is."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .. import loop
from ..data_types import Array, Shape, Values, is_float
from ..definition import Scan, Staged
from ..location import Block, Location, blocks, replace, replace_each
from ..reductions import Term
from .coordinates import coordinates, shape_of
from .exact import ExactSum, is_in_safe_range
from .extremes import extreme
from .rounding import narrow_into
from .settings import settings
from .sums import rounded_sum
from .terms import TermChunk
from .tile_sum import TileSum
from .views import as_float64, block_of, floats_as_float64

_MIN_ADJACENT_LANES = 16  # lanes that are interleaved in memory go together, so that whole cache lines are used


def _batches(shape: Shape, axes: Sequence[int], max_undivided: int) -> Iterator[list[Block]]:
    """Yield each batch of lanes as a list of consecutive segments: one, unless it exceeds `max_undivided` elements."""
    extent, max_elements = [shape[axis] for axis in axes], settings().cache_elements
    length, adjacent = math.prod(extent), min(_MIN_ADJACENT_LANES, math.prod(shape[max(axes, default=-1) + 1 :]))
    segments = list(blocks(extent, length if length * adjacent <= max_undivided else max(1, max_elements // adjacent)))
    for lanes in blocks(replace_each(shape, axes, [1] * len(axes)), max(adjacent, max_elements // length)):
        yield [replace_each(lanes, axes, segment) for segment in segments]


class _LaneBatch:
    """The grid's implementation of `definition.Lane`. It stands for many lanes, and gives a statistic for each."""

    def __init__(self, segments: list[Block], axes: Sequence[int], approximate: bool) -> None:
        self.segments = [(segment, coordinates(segment)) for segment in segments]
        self._axes, self._approximate, shape = axes, approximate, shape_of(segments[0])
        others = [axis for axis in range(len(shape)) if axis not in axes]
        self._chunk_order, self._statistic_shape = [*axes, *others], replace_each(shape, axes, [1] * len(axes))
        self._tile_shape = (*[shape[axis] for axis in others], 1)

    def cached(self, value: Term) -> Term:
        last: list[Values] = [None, None]  # the latest location, and the result for it

        def lookup(at: Location) -> Values:
            if at is not last[0]:
                last[:] = at, value(at)
            return last[1]

        return lookup

    def largest(self, value: Term) -> Values:
        return as_float64(extreme(self._chunks(value), len(self._axes), largest=True)).reshape(self._statistic_shape)

    def sum(self, value: Term) -> Values:
        total = TileSum(self._tile_shape, lambda: (TermChunk(chunk, len(self._axes)) for chunk in self._chunks(value)))
        return rounded_sum(total, "float64", self._approximate).reshape(self._statistic_shape)

    def _chunks(self, value: Term) -> Iterator[Array]:
        for segment, at in self.segments:
            yield _with_shape(value(at), shape_of(segment)).transpose(self._chunk_order)[..., None]


def _with_shape(values: Values, shape: Shape) -> Array:
    values = np.asarray(values)
    return values.reshape(shape) if values.size == math.prod(shape) else np.broadcast_to(values, shape)


def run_staged(form: Staged, approximate: bool) -> Array:
    """Return a staged output, such as a softmax or a normalization."""
    output, axes = np.empty(form.shape, form.data_type), sorted(form.axes)
    for segments in _batches(form.shape, axes, settings().chunk_elements):
        lanes = _LaneBatch(segments, axes, approximate)
        element = form.stages(lanes)
        for segment, at in lanes.segments:
            narrow_into(block_of(output, segment), element(at))
    return output


def run_scan(form: Scan, approximate: bool, unit: float = 1.0) -> Array:
    """Return the running sums. Huge float64 terms are counted in a larger `unit`, so that no step overflows."""
    output, axis = np.empty(form.shape, form.data_type), form.axis
    in_scan_order = np.flip(output, axis) if form.from_end else output
    for segments in _batches(form.shape, [axis], settings().cache_elements):
        carried: list[Array] = []  # the exact total of the earlier segments, as terms to put before the next one
        for segment in segments:
            at = coordinates(segment)
            at = replace(at, axis, form.shape[axis] - 1 - at[axis]) if form.from_end else at
            terms = floats_as_float64(_with_shape(form.term(at), shape_of(segment)))
            if unit != 1:
                if not np.array_equal(terms / unit * unit, terms, equal_nan=True):  # tiny terms beside the huge ones
                    return loop.run_scan(form)
                terms = terms / unit
            elif form.data_type == "float64" and not approximate and not is_in_safe_range(terms, 0.0):
                return run_scan(form, approximate, 2.0**64)
            own = replace([slice(None)] * len(form.shape), axis, slice(len(carried), None))
            terms = np.concatenate([*carried, terms], axis) if carried else terms
            if approximate or not is_float(form.data_type):
                running = np.cumsum(terms, axis, terms.dtype)
                parts = [running]
            else:
                exact = ExactSum()
                exact.add_terms(terms, partial(np.cumsum, axis=axis), lambda x: np.abs(x).sum(axis, keepdims=True))
                running = _with_shape(exact.rounded(to_odd=form.data_type != "float64"), terms.shape)
                parts = [*exact.parts, exact.non_finite]
            narrow_into(in_scan_order[segment], running[own] if unit == 1 else running[own] * unit)
            if segment is not segments[-1]:
                carried = [part.take([-1], axis) for part in parts if np.ndim(part)]
    return output

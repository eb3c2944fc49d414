"""Staged outputs and running sums, for a batch of lanes at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .. import loop
from ..data_types import Array, Shape, Values, is_float
from ..definition import Scan, Staged
from ..location import Block, Location, blocks, replace, replace_each
from ..reductions import Term
from . import sums
from .coordinates import coordinates, shape_of
from .exact import ExactSum, is_moderate
from .extremes import extreme
from .rounding import narrow_into
from .terms import Terms
from .total import Total
from .views import doubles, part

_MAX_ELEMENTS = 1 << 17  # at once
_LONGEST_KEPT = 1 << 20  # a longer lane is computed again for each statistic
_SIDE_BY_SIDE = 16  # lanes, where each on its own would use a fraction of every cache line


def _batches(shape: Shape, axes: Sequence[int], most_whole: int) -> Iterator[list[Block]]:
    """Batches of whole lanes, each as its pieces in order."""
    extent = [shape[axis] for axis in axes]
    length, beside = math.prod(extent), min(_SIDE_BY_SIDE, math.prod(shape[max(axes, default=-1) + 1 :]))
    pieces = list(blocks(extent, length if length * beside <= most_whole else max(1, _MAX_ELEMENTS // beside)))
    for lanes in blocks(replace_each(shape, axes, [1] * len(axes)), max(beside, _MAX_ELEMENTS // length)):
        yield [replace_each(lanes, axes, piece) for piece in pieces]


class _Lanes:
    def __init__(self, pieces: list[Block], axes: Sequence[int], rough: bool) -> None:
        self.pieces = [(piece, coordinates(piece)) for piece in pieces]
        self._axes, self._rough, shape = axes, rough, shape_of(pieces[0])
        others = [axis for axis in range(len(shape)) if axis not in axes]
        self._order, self._kept = [*axes, *others], replace_each(shape, axes, [1] * len(axes))
        self._grid = (*[shape[axis] for axis in others], 1)

    def stage(self, value: Term) -> Term:
        last: list[Values] = [None, None]

        def remembered(at: Location) -> Values:
            if at is not last[0]:
                last[:] = at, value(at)
            return last[1]

        return remembered

    def largest(self, value: Term) -> Values:
        return doubles(extreme(self._boxes(value), len(self._axes), largest=True)).reshape(self._kept)

    def sum(self, value: Term) -> Values:
        total = Total(self._grid, lambda: (Terms(box, len(self._axes)) for box in self._boxes(value)))
        return sums.rounded(total, "float64", self._rough).reshape(self._kept)

    def _boxes(self, value: Term) -> Iterator[Array]:
        for piece, at in self.pieces:
            yield _filling(value(at), shape_of(piece)).transpose(self._order)[..., None]


def _filling(values: Values, shape: Shape) -> Array:
    values = np.asarray(values)
    return values.reshape(shape) if values.size == math.prod(shape) else np.broadcast_to(values, shape)


def stage(form: Staged, rough: bool) -> Array:
    output, axes = np.empty(form.shape, form.data_type), sorted(form.axes)
    for pieces in _batches(form.shape, axes, _LONGEST_KEPT):
        lanes = _Lanes(pieces, axes, rough)
        element = form.stages(lanes)
        for piece, at in lanes.pieces:
            narrow_into(part(output, piece), element(at))
    return output


def scan(form: Scan, rough: bool, unit: float = 1.0) -> Array:
    """Return the running sums. Huge float64 terms are counted in a larger `unit`, so that no step overflows."""
    output, axis = np.empty(form.shape, form.data_type), form.axis
    in_scan_order = np.flip(output, axis) if form.from_end else output
    for pieces in _batches(form.shape, [axis], _MAX_ELEMENTS):
        carried: list[Array] = []  # the total of the earlier pieces, as terms that go first
        for piece in pieces:
            at = coordinates(piece)
            at = replace(at, axis, form.shape[axis] - 1 - at[axis]) if form.from_end else at
            terms = doubles(terms) if (terms := _filling(form.term(at), shape_of(piece))).dtype.kind == "f" else terms
            if unit != 1:
                if not np.array_equal(terms / unit * unit, terms, equal_nan=True):  # tiny terms beside the huge ones
                    return loop.scan(form)
                terms = terms / unit
            elif form.data_type == "float64" and not rough and not is_moderate(terms, 0.0).all():
                return scan(form, rough, 2.0**64)
            own = replace([slice(None)] * len(form.shape), axis, slice(len(carried), None))
            terms = np.concatenate([*carried, terms], axis) if carried else terms
            if rough or not is_float(form.data_type):
                running = np.cumsum(terms, axis, terms.dtype)
                parts = [running]
            else:
                exact = ExactSum()
                exact.add_terms(terms, partial(np.cumsum, axis=axis), partial(_sizes, axis))
                running = _filling(exact.rounded(to_odd=form.data_type != "float64"), terms.shape)
                parts = [*exact.parts, exact.non_finite]
            narrow_into(in_scan_order[piece], running[own] if unit == 1 else running[own] * unit)
            carried = [each.take([-1], axis) for each in parts if np.ndim(each)] if piece is not pieces[-1] else []
    return output


def _sizes(axis: int, terms: Array) -> Array:
    return np.asarray(np.abs(terms).sum(axis, keepdims=True))

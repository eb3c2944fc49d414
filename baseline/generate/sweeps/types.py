"""Sweeps over data types."""

from collections.abc import Iterator
from itertools import product

from ...core.data_types import TYPES
from ..draw import Recipe
from .subject import Subject

_HIGH_RANKS = {"float32": 7, "float16": 7, "int32": 8, "int64": 8, "int8": 7, "uint8": 8}  # 6 for the others
_AT_RANK_5 = ("float16", "int32", "int64", "int8", "uint8")
_AT_RANK_0 = ("float16", "int32", "int64", "uint8")


def each_type(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes for each data type: at the base rank, at other ranks, and on a long axis."""
    for data_type in subject.data_types:
        for typing in subject.typings():
            yield subject.recipe(data_type=data_type, choices=typing)
        if subject.takes_any_rank and data_type != subject.base.data_type:
            yield from _other_shapes(subject, data_type)


def real_work_in_each_type(subject: Subject) -> Iterator[Recipe]:
    """Yield a non-trivial call in each data type, at a low rank and at a high one."""
    for data_type in subject.data_types[1:]:
        yield from subject.real_work(data_type=data_type)
        if subject.takes_any_rank:
            yield from subject.real_work(data_type=data_type, rank=_HIGH_RANKS.get(data_type, 6), form="thin")


def _other_shapes(subject: Subject, data_type: str) -> Iterator[Recipe]:
    yield subject.recipe(data_type=data_type, rank=_HIGH_RANKS.get(data_type, 6), form="thin")
    if data_type in _AT_RANK_5:
        yield subject.recipe(data_type=data_type, rank=5, form="thin")
    if data_type in _AT_RANK_0 and 0 in subject.ranks:
        yield subject.recipe(data_type=data_type, rank=0)
    if subject.takes_any_shape:
        yield subject.recipe(
            data_type=data_type, shape=subject.line(_length_with_remainder(data_type)), choices=subject.usual_choices()
        )


def _length_with_remainder(data_type: str) -> int:
    """Return a length that fills SIMD vectors of this type, and leaves a remainder."""
    bits = TYPES[data_type].bits
    return 19 if bits > 32 else 35 if bits > 8 else 67


def each_type_at_each_rank(subject: Subject) -> Iterator[Recipe]:
    """Yield every data type at every rank, with random options and as a non-trivial call."""
    for data_type, rank, typing in product(subject.data_types, subject.ranks, subject.typings()):
        yield subject.recipe(data_type=data_type, rank=rank, form="dense", choices=typing)
        if rank:
            yield from subject.real_work(data_type=data_type, rank=rank, form="dense")

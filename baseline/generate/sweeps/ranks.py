"""Sweeps over ranks and axes."""

from collections.abc import Iterator

from ..draw import HIGHEST_RANK, Recipe
from .subject import Subject


def each_rank(subject: Subject) -> Iterator[Recipe]:
    """Yield a case recipe at each rank, and further shapes at the ranks where kernels often have limits."""
    hardest_broadcast = subject.offered(broadcast="both") or subject.offered(broadcast="alternate")
    for rank in subject.ranks:
        choices = hardest_broadcast if rank > 3 else {}
        yield subject.recipe(rank=rank, form=_form(subject, rank), choices=choices)
        if rank == 5:
            yield subject.recipe(rank=rank, form="dense", choices=choices)
        if rank > 5 and subject.broadcasts:
            yield subject.recipe(rank=rank, form="leading", choices={"broadcast": "inner"})


def real_work_at_each_rank(subject: Subject) -> Iterator[Recipe]:
    """Yield a non-trivial call at each rank. The options drawn by `each_rank` may leave nothing to do."""
    for rank in subject.ranks:
        if rank:
            yield from subject.real_work(rank=rank, form=_form(subject, rank))


def _form(subject: Subject, rank: int) -> str:
    """Return the form of shape for a rank. Element-wise operators get smaller ones at some ranks, to save space."""
    if not subject.family.positional:
        smaller = {4: "dense", 7: "thin", 8: "thin"} if subject.operand_count == 1 else {7: "thin"}
        if rank in smaller:
            return smaller[rank]
    return "distinct" if rank <= 5 else "dense"


def each_axis(subject: Subject) -> Iterator[Recipe]:
    """Yield a case recipe for every axis at rank 4, and for the last axis but one at each higher rank."""
    if "axis" in subject.choices:
        for axis in range(4):
            yield subject.recipe(rank=4, form="thin", choices={"axis": axis})
        for rank in range(5, HIGHEST_RANK + 1):
            yield subject.recipe(rank=rank, form="thin", choices={"axis": rank - 2})

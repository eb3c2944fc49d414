"""What grouping needs to know of a case that did not pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from .contrast import CaseSet, Contrast, Traits


@dataclass(slots=True)
class Failure:
    """A case that did not pass, without its graph and data."""

    position: int  # where its result is kept
    subject: str  # the operator that it tests, as reports name it
    operators: tuple[str, ...]
    traits: Traits
    cause: str
    headline: str  # the first line of its error message
    last_line: str  # of an error message of several lines
    size: tuple[bool, int, int, str]  # the lowest makes the best example
    shrunk: "tuple[tuple[str, ...], Traits] | None" = None  # its operators and traits after shrinking


def contrast_of(failures: Sequence[Failure], passing: CaseSet) -> Contrast:
    """Return failures set against passing cases."""
    shrunk = [(failure.traits, failure.shrunk[1]) for failure in failures if failure.shrunk]
    return Contrast((failure.traits for failure in failures), passing, shrunk)


def common_traits(failures: Sequence[Failure]) -> Traits:
    """Return the traits that all these failures have, as they ran."""
    return frozenset.intersection(*(failure.traits for failure in failures))

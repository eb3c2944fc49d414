"""What seeded and reported faults have in common. README.md defines the terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Fault:
    """A defect that makes a backend give a wrong result."""

    name: str  # a stable identifier, used on the command line and in the docs
    description: str  # one sentence that says what goes wrong
    operators: frozenset[str]  # only a graph that uses one of these can detect the fault


def name_and_description(function: Callable[..., Any]) -> tuple[str, str]:
    """Return the name and description of the fault that a function declares: its hyphenated name and its docstring."""
    return function.__name__.replace("_", "-"), function.__doc__ or ""

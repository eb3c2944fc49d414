"""The registry of rules. Each states its bound in a line, from which docs/tolerances.md takes its rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...core.data_types import Values
from .call import Call

UNSPECIFIED = math.nan


@dataclass(frozen=True, slots=True)
class Summed:
    """The radius of a sum, with what the tracker must know of its terms."""

    radius: Values
    terms: int  # the most that round in one element
    replaces_budget: bool = False  # WPT's budget counts roundings that cannot happen on this data


# The output's radius, a list of them for several outputs, a `Summed`, or None if the output is exact.
Radius: TypeAlias = Callable[[Call], Values]


@dataclass(frozen=True, slots=True)
class Rule:
    radius: Radius
    bound: str
    pointwise: bool  # it holds for any part of the output, given the same part of each broadcast operand


RULES: dict[str, Rule] = {}
INTEGER_RULES: dict[str, Rule] = {}  # take precedence when the lead operand holds integers


def rule(
    *operators: str, bound: str = "0", pointwise: bool = False, table: dict[str, Rule] = RULES
) -> Callable[[Radius], Radius]:
    def register(radius: Radius) -> Radius:
        table.update(dict.fromkeys(operators, Rule(radius, bound, pointwise)))
        return radius

    return register


def unspecified_where(condition: Values, radius: Values = 0.0) -> Values:
    return np.where(condition, UNSPECIFIED, radius) if np.count_nonzero(condition) else radius

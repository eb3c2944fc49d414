"""The registry of rules. A rule computes the error radius of an operator's output."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...core.data_types import Values
from .call import Call

UNSPECIFIED = math.nan


@dataclass(frozen=True, slots=True)
class SumBound:
    """The radius of a sum, with facts about its terms that the tracker needs."""

    radius: Values
    terms: int  # the most terms that cause a rounding error in any one element
    replaces_budget: bool = False  # true if WPT's budget would count roundings that cannot happen on this data


# A rule's function. It returns the output's radius, a list of radii for several outputs, or a `SumBound`.
Radius: TypeAlias = Callable[[Call], Values]


@dataclass(frozen=True, slots=True)
class Rule:
    """An operator's function for its radius, with a one-line description for docs/api/tolerances.md."""

    radius: Radius
    bound: str
    pointwise: bool  # whether the operator is element-wise, so that the rule can run on any subset of elements

    def evaluate(self, call: Call) -> tuple[list[Values], SumBound]:
        """Return the radius of each output, and what the rule says about the terms if the call is a sum."""
        found = self.radius(call)
        sum_bound = found if isinstance(found, SumBound) else SumBound(found, 0)
        radius = sum_bound.radius
        return radius if isinstance(radius, list) else [radius] * len(call.outputs), sum_bound


RULES: dict[str, Rule] = {}
INTEGER_RULES: dict[str, Rule] = {}  # these take precedence when the primary input holds integers


def rule(
    *operators: str, bound: str = "0", pointwise: bool = False, table: dict[str, Rule] = RULES
) -> Callable[[Radius], Radius]:
    """Return a decorator that registers a function as the rule of these operators."""

    def register(radius: Radius) -> Radius:
        table.update(dict.fromkeys(operators, Rule(radius, bound, pointwise)))
        return radius

    return register


def unspecified_where(condition: Values, radius: Values = 0.0) -> Values:
    """Return `radius` with the elements where `condition` holds marked as unspecified."""
    return np.where(condition, UNSPECIFIED, radius) if np.count_nonzero(condition) else radius

"""The facts about an operator that the sweeps need."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...ops import OPERATORS
from ..draw import Recipe, data_types_of, ranks_of, with_every_operand
from ..families import FAMILIES
from ..released import released

_USUAL_CHOICES = {"axis": "last", "axes": "last", "broadcast": "same", "depth": "one", "windowDimensions": "given"}
_REDUCING_FAMILIES = ("reduction", "normalization", "pooling", "matrix", "convolution")


class Subject:
    """The operator under test: its `Family`, data types and ranks, and a basic case recipe that the sweeps vary."""

    def __init__(self, name: str) -> None:
        operator = OPERATORS[name]
        self.name, self.family = name, FAMILIES[name]
        self.data_types, self.ranks = data_types_of(name), ranks_of(name)
        self.all_choices = {key: list(dict.fromkeys(values)) for key, values in self.family.choices.items()}
        # Only the values in released.json, for sweeps whose case names must not change.
        self.choices = released(name, self.all_choices)
        self.base = Recipe(name, self.data_types[0], self.nearest_rank(2))
        self.takes_any_rank = len(self.ranks) > 1
        # A matrix product has named sizes instead.
        self.takes_any_shape = self.takes_any_rank and not operator.traits.factors
        self.broadcasts = "broadcast" in self.choices
        self.reduces = operator.family in _REDUCING_FAMILIES and name != "batchNormalization"
        takes_list = operator.parameters[operator.primary_input].type == "sequence<MLOperand>"
        self.operand_count = 2 if takes_list else len(operator.operands)

    def recipe(self, **fields: Any) -> Recipe:
        """Return the operator's basic case recipe with these fields replaced."""
        return replace(self.base, **fields)

    def nearest_rank(self, wanted: int) -> int:
        """Return the rank closest to `wanted` that the operator accepts."""
        return min(max(wanted, self.ranks[0]), self.ranks[-1])

    def line(self, length: int) -> tuple[int, ...]:
        """Return the simplest accepted shape whose last axis has this length."""
        return (length,) if 1 in self.ranks else (2, length)

    def offered(self, **choices: Any) -> dict[str, Any]:
        """Return those of the given choices, such as `axis="last"`, that apply to this operator."""
        return {key: value for key, value in choices.items() if value in self.choices.get(key, ())}

    def usual_choices(self, **overrides: Any) -> dict[str, Any]:
        """Return the choices for a sweep that is not about options: the last axis, and every optional operand."""
        return self.offered(**_USUAL_CHOICES | overrides) | with_every_operand(self.name)

    def real_work(self, **fields: Any) -> Iterator[Recipe]:
        """Yield the case recipe of a non-trivial call with these fields, unless every call of the operator is one."""
        choices, values = self.family.real_work, self.family.needs
        if choices or values != "ordinary":
            yield self.recipe(choices=choices, values=values, plain=not self.broadcasts, **fields)

    def typings(self) -> list[dict[str, Any]]:
        """Return each choice of a second data type, such as `cast`'s target. One empty choice if there is none."""
        key = self.family.typing
        return [{key: value} for value in self.all_choices[key]] if key else [{}]

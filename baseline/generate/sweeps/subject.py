"""What the sweeps know of the operator under test."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...ops import OPERATORS
from ..draw import Recipe, data_types_of, ranks_of, with_every_operand
from ..families import FAMILIES
from ..released import released

# For a sweep that is about something else, the choices that leave the most work to do.
_BUSY = {"axis": "last", "axes": "last", "broadcast": "same", "depth": "one", "windowDimensions": "given"}
_REDUCING_FAMILIES = ("reduction", "normalization", "pooling", "matrix", "convolution")


class Subject:
    def __init__(self, name: str) -> None:
        operator = OPERATORS[name]
        self.name, self.family = name, FAMILIES[name]
        self.data_types, self.ranks = data_types_of(name), ranks_of(name)
        self.all_choices = {key: list(dict.fromkeys(values)) for key, values in self.family.choices.items()}
        self.choices = released(name, self.all_choices)  # for sweeps whose rows depend on one another
        self.base = Recipe(name, self.data_types[0], self.nearest_rank(2))
        self.takes_any_rank = len(self.ranks) > 1
        self.takes_any_shape = self.takes_any_rank and not operator.traits.factors  # a product takes named sizes
        self.broadcasts = "broadcast" in self.choices
        self.reduces = operator.family in _REDUCING_FAMILIES and name != "batchNormalization"
        takes_list = operator.parameters[operator.primary_input].type == "sequence<MLOperand>"
        self.operand_count = 2 if takes_list else len(operator.operands)

    def recipe(self, **fields: Any) -> Recipe:
        return replace(self.base, **fields)

    def nearest_rank(self, wanted: int) -> int:
        return min(max(wanted, self.ranks[0]), self.ranks[-1])

    def line(self, length: int) -> tuple[int, ...]:
        """The simplest shape with an axis that long."""
        return (length,) if 1 in self.ranks else (2, length)

    def offered(self, **choices: Any) -> dict[str, Any]:
        """Those of the choices that this operator has."""
        return {key: value for key, value in choices.items() if value in self.choices.get(key, ())}

    def busy(self, **overrides: Any) -> dict[str, Any]:
        return self.offered(**_BUSY | overrides) | with_every_operand(self.name)

    def real_work(self, **fields: Any) -> Iterator[Recipe]:
        """Yield the recipe of a non-trivial call with these fields, unless every call of the operator is one."""
        choices, values = self.family.real_work, self.family.needs
        if choices or values != "ordinary":
            yield self.recipe(choices=choices, values=values, plain=not self.broadcasts, **fields)

    def typings(self) -> list[dict[str, Any]]:
        """Each choice of a second data type, such as the one that `cast` gives."""
        key = self.family.typing
        return [{key: value} for value in self.all_choices[key]] if key else [{}]

"""Drawing one call of an operator: the tools that every family composes, for the suite and the fuzzer alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.data_types import FLOAT_TYPES, Shape, is_float
from ..core.location import replace
from ..ops import OPERATORS
from .released import released
from .shapes import draw_axes, draw_shape
from .sketch import Sketch
from .values import STYLES, Domain, as_tensor, with_extremes_last

HIGHEST_RANK = 8


@dataclass(frozen=True, slots=True)
class Recipe:
    """What a case is about. Whatever it leaves open is drawn at random."""

    operator: str
    data_type: str
    rank: int = 2
    form: str = "distinct"
    shape: Shape | None = None  # in place of a rank and a form
    values: str = "ordinary"
    choices: Mapping[str, Any] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)
    advisory: str = ""
    plain: bool = False  # what it leaves open takes its first value, which is the default


@dataclass(frozen=True, slots=True)
class Family:
    """How to call an operator. The planner derives all of its cases from this."""

    draw: Callable[["Draw"], None]
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # None leaves an option out
    sizes: Sequence[str] = ()  # named lengths, each of which is also made 1 and long
    domains: Mapping[str, Domain] = field(default_factory=dict)  # by parameter; "" for all others
    styles: Mapping[str, str] = field(default_factory=dict)  # further float styles, each with its advisory reason
    integer_styles: Mapping[str, str] = field(default_factory=dict)
    unstyled: Sequence[str] = ()  # parameters that keep ordinary values in any style
    needs: str = "ordinary"  # the style of values without which every result is the same
    typing: str = ""  # a choice of data type, to be crossed with the first operand's
    positional: bool = True  # whether an element's location matters
    extras: Sequence[Mapping[str, Any]] = ()  # further recipes, as their fields
    disputes: Mapping[tuple[str, Any], str] = field(default_factory=dict)  # the choice or rank that asks for each
    real_work: Mapping[str, Any] = field(default_factory=dict)  # choices under which it cannot be a trivial call
    long_input: Callable[[int], Mapping[str, Any]] | None = None  # recipe fields for a length, if a shape will not do


FAMILIES: dict[str, Family] = {}


def ranks_of(operator: str) -> range:
    ranks = OPERATORS[operator].limits[OPERATORS[operator].primary_input].ranks
    return range(ranks[0], min(ranks[-1], HIGHEST_RANK) + 1)


def is_image_operator(operator: str) -> bool:
    return ranks_of(operator) == range(4, 5)


def data_types_of(operator: str) -> Sequence[str]:
    if OPERATORS[operator].traits.floats_only:
        return FLOAT_TYPES
    limits = OPERATORS[operator].limits[OPERATORS[operator].primary_input]
    return (*limits.data_types, *limits.extension_types)


def with_every_operand(operator: str) -> dict[str, Any]:
    """The choices that give a call all of its optional operands."""
    choices, parameters = released(operator, FAMILIES[operator].choices), OPERATORS[operator].parameters
    optional = [name for name, parameter in parameters.items() if parameter.is_operand and parameter.is_option]
    return {name: choices[name][-1] for name in optional if name in choices}


class Draw:
    def __init__(self, sketch: Sketch, recipe: Recipe, given: str | None = None) -> None:
        """`given` is an existing operand for the call to take. Its shape then overrides what the family asks."""
        self.sketch, self.recipe, self.given, self.random = sketch, recipe, given, sketch.random
        self.operator, self.family = OPERATORS[recipe.operator], FAMILIES[recipe.operator]
        self.data_type = recipe.data_type
        self.arguments: dict[str, Any] = {}
        self._choices = {key: values[0] for key, values in self.family.choices.items()}
        if not recipe.plain:  # of released values only, so that adding one changes no other case
            choices = self.family.choices
            open_choices = choices if sketch.explores else released(recipe.operator, choices)
            self._choices |= {key: self.random.choice(values) for key, values in open_choices.items()}
        self._choices |= {"constants": self.random.choice(("none", "weights")), **recipe.choices}
        self.freely_drawn: set[str] = set()  # the new operands for which any values of their domain would do
        self._sizes_used: set[int] = set()
        if given is not None:
            self.shape = sketch.tensors[given].shape
        else:
            self.shape = draw_shape(self.random, recipe.form, recipe.rank) if recipe.shape is None else recipe.shape
        self.rank = len(self.shape)

    def __getitem__(self, key: str) -> Any:
        return self._choices[key]

    def call(self) -> str:
        """Add the call to the sketch. A choice named like an option is that option, unless the family sets it."""
        self.family.draw(self)
        literal = {key: value for key, value in self._choices.items() if key in self.operator.parameters}
        arguments = {key: value for key, value in literal.items() if key not in self.operator.operands} | self.arguments
        return self.sketch.call(self.operator.name, **{p: arguments.get(p) for p in self.operator.parameters})

    def set(self, **arguments: Any) -> None:
        self.arguments.update(arguments)

    def size(self, role: str, *candidates: int) -> int:
        """A length, different from those drawn before if it can be. Beside a long one, it is short."""
        if role in self.recipe.sizes:
            return self.recipe.sizes[role]
        longest = max(self.recipe.sizes.values(), default=0)
        if self.recipe.form == "single" or longest > 16:
            return 1 if self.recipe.form == "single" or longest > 200 else min(candidates)
        size = self.random.choice([x for x in candidates if x not in self._sizes_used] or candidates)
        self._sizes_used.add(size)
        return size

    def axis(self, default: int = 0) -> int:
        """Sets the "axis" argument from the choice of that name."""
        kind = self["axis"] if self["axis"] is not None or default < self.rank else "first"
        chosen = kind if kind is None or isinstance(kind, int) else (draw_axes(self.random, kind, self.rank) or [0])[0]
        self.set(axis=chosen)
        axis: int = default if chosen is None else chosen
        self.widen([axis])
        return axis

    def axes(self) -> list[int] | None:
        axes = draw_axes(self.random, self["axes"], self.rank)
        self.set(axes=axes)
        self.widen((axes or [])[-2:])
        return axes

    def widen(self, axes: Sequence[int]) -> None:
        """Make sure that there is something to do along these axes, unless the shape is the point of the case."""
        if self.given is None and self.recipe.shape is None and self.recipe.form != "single":
            for axis in axes:
                self.shape = replace(self.shape, axis, max(self.shape[axis], 2))

    def primary_input(
        self, shape: Sequence[int] | None = None, values: Sequence[Any] | None = None, parameter: str = ""
    ) -> Shape:
        """Set the main operand, and return the shape that it really has."""
        parameter = parameter or self.operator.primary_input
        if self.given is None:
            self.arguments[parameter] = self.new(
                parameter, self.shape if shape is None else shape, values, is_lead=True
            )
        else:
            self.arguments[parameter] = self.given
        return self.sketch.tensors[self.arguments[parameter]].shape

    def operand(
        self, parameter: str, shape: Sequence[int], values: Sequence[Any] | None = None, data_type: str = ""
    ) -> None:
        shared = None if values is not None else self.existing(lambda other: other == tuple(shape))
        self.arguments[parameter] = shared or self.new(parameter, shape, values, data_type)

    def optional(self, parameter: str, shape: Sequence[int]) -> None:
        if self[parameter]:
            self.operand(parameter, shape)

    def existing(self, fits: Callable[[Shape], bool], data_type: str = "") -> str | None:
        """Sometimes, in a graph that shares operands, one that is already there."""
        if not self.sketch.shares or self.random.random() >= self.sketch.shares:
            return None
        wanted = data_type or self.data_type
        names = [name for name, t in self.sketch.tensors.items() if t.data_type == wanted and fits(t.shape)]
        others = [name for name in names if name != self.given]
        return self.random.choice(others if others and self.random.random() < 0.9 else names) if names else None

    def new(
        self,
        parameter: str,
        shape: Sequence[int],
        values: Sequence[Any] | None = None,
        data_type: str = "",
        *,
        is_lead: bool = False,
    ) -> str:
        data_type, count = data_type or self.data_type, math.prod(shape)
        if count > self.sketch.max_elements:
            raise OverflowError
        is_free = values is None
        if values is None:
            values = self.values(parameter, count, data_type)
            if is_lead and max(shape, default=0) >= 8 and self.recipe.values == "ordinary":
                values = with_extremes_last(values)
        parity = "odd" if self.operator.operands.index(parameter) % 2 else "even"
        constant = self["constants"] in ("all", "data" if is_lead else "weights", parity)
        hint = "x" if is_lead and parameter == "input" else parameter
        name = self.sketch.source(hint, as_tensor(values, data_type, tuple(shape)), constant)
        if is_free:
            self.freely_drawn.add(name)
        return name

    def values(self, parameter: str, count: int, data_type: str = "", domain: Domain | None = None) -> list[Any]:
        data_type = data_type or self.data_type
        domains = self.family.domains
        keeps_plain = parameter in self.family.unstyled or is_float(data_type) != is_float(self.data_type)
        style = STYLES["ordinary" if keeps_plain else self.recipe.values]
        return list(style(self.random, data_type, count, domain or domains.get(parameter) or domains.get("", Domain())))

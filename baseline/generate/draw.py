"""Drawing one random call of an operator, for the suites and the fuzzer.

A `Family` says how to call an operator, a `Recipe` fixes some aspects of one call, and a `Draw` adds it to a graph.
"""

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
    """The fixed aspects of one call, which also make up its case's name. All others are drawn at random."""

    operator: str
    data_type: str
    rank: int = 2
    form: str = "distinct"
    shape: Shape | None = None  # replaces `rank` and `form`
    values: str = "ordinary"
    choices: Mapping[str, Any] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)
    advisory: str = ""
    plain: bool = False  # the other choices take their first value, which is the default, and not a random one


@dataclass(frozen=True, slots=True)
class Family:
    """How to make valid calls of one operator, and which of them to test. The sweeps derive its cases from this.

    A choice is a named aspect of a call with a few values, such as `padding="even"`. `draw` turns the choices into
    operands and arguments. A style is a kind of test data in `values.STYLES`.
    """

    draw: Callable[["Draw"], object]
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # the values of each; None omits an option
    sizes: Sequence[str] = ()  # named sizes, such as "channels"; each is tested at 1 and at long lengths
    domains: Mapping[str, Domain] = field(default_factory=dict)  # by parameter; the key "" serves all others
    # The styles to test on floats, each with its advisory reason or "".
    styles: Mapping[str, str] = field(default_factory=dict)
    integer_styles: Mapping[str, str] = field(default_factory=dict)
    unstyled: Sequence[str] = ()  # parameters that keep ordinary values in any style
    needs: str = "ordinary"  # the style that the results need in order to vary, such as "nans" for isNaN
    typing: str = ""  # the choice of a second data type, to be tested with each type of the primary input
    positional: bool = True  # False if the operator treats all axes alike, so that fewer shapes are needed
    extras: Sequence[Mapping[str, Any]] = ()  # further cases, each as the fields of a `Recipe`
    # The open point of the spec that each (choice, value) or ("rank", rank) tests.
    disputes: Mapping[tuple[str, Any], str] = field(default_factory=dict)
    real_work: Mapping[str, Any] = field(default_factory=dict)  # choices that rule out a trivial call
    # Gives the recipe fields that make an axis this long; the default is a long last axis.
    long_input: Callable[[int], Mapping[str, Any]] | None = None


FAMILIES: dict[str, Family] = {}


def ranks_of(operator: str) -> range:
    """Return the ranks that are tested for the operator's primary input."""
    ranks = OPERATORS[operator].limits[OPERATORS[operator].primary_input].ranks
    return range(ranks[0], min(ranks[-1], HIGHEST_RANK) + 1)


def is_image_operator(operator: str) -> bool:
    """Return whether the operator's primary input must have rank 4."""
    return ranks_of(operator) == range(4, 5)


def data_types_of(operator: str) -> Sequence[str]:
    """Return the data types that are tested for the operator's primary input, the most common one first."""
    if OPERATORS[operator].traits.floats_only:
        return FLOAT_TYPES
    limits = OPERATORS[operator].limits[OPERATORS[operator].primary_input]
    # An extension float has a suite of its own.
    return (*limits.data_types, *(name for name in limits.extension_types if not is_float(name)))


def with_every_operand(operator: str) -> dict[str, Any]:
    """Return the choices that give a call all of its optional operands."""
    choices, parameters = released(operator, FAMILIES[operator].choices), OPERATORS[operator].parameters
    optional = [name for name, parameter in parameters.items() if parameter.is_operand and parameter.is_option]
    return {name: choices[name][-1] for name in optional if name in choices}


class Draw:
    """One call while it is drawn. A family's `draw` function reads choices as `draw[key]`, and sets the arguments."""

    def __init__(self, sketch: Sketch, recipe: Recipe, given: str | None = None) -> None:
        """Prepare a call. `given` names an existing operand to use as its primary input, which fixes the shape."""
        self.sketch, self.recipe, self.given, self.random = sketch, recipe, given, sketch.random
        self.operator, self.family = OPERATORS[recipe.operator], FAMILIES[recipe.operator]
        self.data_type = recipe.data_type
        self.arguments: dict[str, Any] = {}
        self._choices = {key: values[0] for key, values in self.family.choices.items()}
        if not recipe.plain:  # draw from released.json, so that adding an option value changes no existing case
            choices = self.family.choices
            open_choices = choices if sketch.explores else released(recipe.operator, choices)
            self._choices |= {key: self.random.choice(values) for key, values in open_choices.items()}
        self._choices |= {"constants": self.random.choice(("none", "weights")), **recipe.choices}
        self.freely_drawn: set[str] = set()  # new operands whose values may be replaced by any others from their domain
        self._sizes_used: set[int] = set()
        if given is not None:
            self.shape = sketch.tensors[given].shape
        else:
            self.shape = draw_shape(self.random, recipe.form, recipe.rank) if recipe.shape is None else recipe.shape
        self.rank = len(self.shape)

    def __getitem__(self, key: str) -> Any:
        return self._choices[key]

    def call(self) -> str:
        """Add the call to the graph, and return its first output.

        A choice that has the name of an option becomes that option's value, unless the family sets the option itself.
        """
        self.family.draw(self)
        literal = {key: value for key, value in self._choices.items() if key in self.operator.parameters}
        arguments = {key: value for key, value in literal.items() if key not in self.operator.operands} | self.arguments
        return self.sketch.call(self.operator.name, **{p: arguments.get(p) for p in self.operator.parameters})

    def set(self, **arguments: Any) -> None:
        """Set arguments of the call."""
        self.arguments.update(arguments)

    def size(self, role: str, *candidates: int) -> int:
        """Return the named size: the recipe's if it fixes one, or else a candidate that this call has not used yet.

        Beside a long size the others are kept small.
        """
        if role in self.recipe.sizes:
            return self.recipe.sizes[role]
        longest = max(self.recipe.sizes.values(), default=0)
        if self.recipe.form == "single" or longest > 16:
            return 1 if self.recipe.form == "single" or longest > 200 else min(candidates)
        size = self.random.choice([x for x in candidates if x not in self._sizes_used] or candidates)
        self._sizes_used.add(size)
        return size

    def axis(self, default: int = 0) -> int:
        """Set the `axis` argument from the choice of that name, and return the axis."""
        kind = self["axis"] if self["axis"] is not None or default < self.rank else "first"
        chosen = kind if kind is None or isinstance(kind, int) else (draw_axes(self.random, kind, self.rank) or [0])[0]
        self.set(axis=chosen)
        axis: int = default if chosen is None else chosen
        self.widen([axis])
        return axis

    def axes(self) -> list[int] | None:
        """Set the `axes` argument from the choice of that name, and return it."""
        axes = draw_axes(self.random, self["axes"], self.rank)
        self.set(axes=axes)
        self.widen((axes or [])[-2:])
        return axes

    def widen(self, axes: Sequence[int]) -> None:
        """Give these axes of the planned shape at least two elements, unless the shape is fixed."""
        if self.given is None and self.recipe.shape is None and self.recipe.form != "single":
            for axis in axes:
                self.shape = replace(self.shape, axis, max(self.shape[axis], 2))

    def primary_input(
        self, shape: Sequence[int] | None = None, values: Sequence[Any] | None = None, parameter: str = ""
    ) -> Shape:
        """Set the primary input, and return its shape. A given operand overrides `shape` and `values`."""
        parameter = parameter or self.operator.primary_input
        if self.given is None:
            self.arguments[parameter] = self.new(
                parameter, self.shape if shape is None else shape, values, is_primary=True
            )
        else:
            self.arguments[parameter] = self.given
        return self.sketch.tensors[self.arguments[parameter]].shape

    def operand(
        self, parameter: str, shape: Sequence[int], values: Sequence[Any] | None = None, data_type: str = ""
    ) -> None:
        """Set another operand. Without `values`, they are drawn, or an existing operand may be reused."""
        shared = None if values is not None else self.existing(lambda other: other == tuple(shape))
        self.arguments[parameter] = shared or self.new(parameter, shape, values, data_type)

    def optional(self, parameter: str, shape: Sequence[int]) -> None:
        """Set an optional operand, if the choice of that name asks for it."""
        if self[parameter]:
            self.operand(parameter, shape)

    def existing(self, fits: Callable[[Shape], bool], data_type: str = "") -> str | None:
        """Return an existing operand whose shape fits, with the probability `sketch.shares`, or else None."""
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
        is_primary: bool = False,
    ) -> str:
        """Add an input or a constant for a parameter, as the choice "constants" says, and return its name."""
        data_type, count = data_type or self.data_type, math.prod(shape)
        if count > self.sketch.max_elements:
            raise OverflowError
        is_free = values is None
        if values is None:
            values = self.values(parameter, count, data_type)
            if is_primary and max(shape, default=0) >= 8 and self.recipe.values == "ordinary":
                values = with_extremes_last(values)
        parity = "odd" if self.operator.operands.index(parameter) % 2 else "even"
        constant = self["constants"] in ("all", "data" if is_primary else "weights", parity)
        hint = "x" if is_primary and parameter == "input" else parameter
        name = self.sketch.source(hint, as_tensor(values, data_type, tuple(shape)), constant)
        if is_free:
            self.freely_drawn.add(name)
        return name

    def values(self, parameter: str, count: int, data_type: str = "", domain: Domain | None = None) -> Any:
        """Return `count` values for a parameter, of the kind that `recipe.values` names, within its `Domain`."""
        data_type = data_type or self.data_type
        domains = self.family.domains
        keeps_plain = parameter in self.family.unstyled or is_float(data_type) != is_float(self.data_type)
        style = STYLES["ordinary" if keeps_plain else self.recipe.values]
        return style(self.random, data_type, count, domain or domains.get(parameter) or domains.get("", Domain()))


def draw_single_node(recipe: Recipe, seed: str, **options: Any) -> Draw:
    """Draw a graph of one node, in a new `Sketch` with these options."""
    draw = Draw(Sketch(seed, chained=False, **options), recipe)
    draw.call()
    return draw

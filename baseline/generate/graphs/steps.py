"""Steps: an operator in one of the settings that its family declares."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..draw import Draw, Recipe, is_image_operator, ranks_of
from ..expressions import Builder, Value
from ..families import SETTINGS
from ..settings import Arguments, Setting
from ..sketch import Sketch

# The options that change a result's values, and not its shape.
VALUE_OPTIONS = ("alpha", "beta", "minValue", "maxValue", "epsilon", "value", "diagonal", "upper", "reversed")


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One call in a chain, which reads the result of the call before it."""

    operator: str
    label: str  # the setting's name
    setting: Setting

    def __str__(self) -> str:
        return f"{self.operator}:{self.label}" if self.label else self.operator

    @property
    def kind(self) -> str:
        """The class of operators, such as convolutions, that this step's operator belongs to."""
        return SETTINGS[self.operator].kind if self.operator in SETTINGS else ""

    def __call__(self, x: Value) -> Value:
        """Add the call, after a `reshape` if the operator does not take the rank of `x`, and return its result."""
        if x.rank not in ranks(self.operator):
            x = x.reshape(*_at_rank(x.shape, min(max(x.rank, ranks(self.operator)[0]), ranks(self.operator)[-1])))
        if is_image(self.operator):
            x = replace(x, layout=x.builder.layout)
        result = self.setting(x) if callable(self.setting) else self.setting
        return result if isinstance(result, Value) else x.call(self.operator, **result)


is_image = cache(is_image_operator)


@cache
def ranks(operator: str) -> range:
    """Return the ranks at which the operator's settings apply."""
    return range(max(ranks_of(operator)[0], 1), ranks_of(operator)[-1] + 1)


def _at_rank(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    """Return the shape with axes of size 1 appended, or with its last axes merged."""
    return (*(*shape, *[1] * rank)[: rank - 1], math.prod(shape[rank - 1 :]))


def drawn(operator: str, *, plain: bool = False, **choices: Any) -> Step:
    """Return a call with these choices of the operator's `Family`. The others are random, or with `plain` defaults."""

    def add(x: Value) -> Value:
        sketch, chosen = x.builder.sketch, {"constants": "weights", **choices}
        if sketch.layout and is_image(operator):
            axes = {"nchw": None, "nhwc": "nhwc"}[sketch.layout]
            chosen |= {"layout": sketch.layout, "inputLayout": sketch.layout, "axes": axes}
        recipe = Recipe(operator, x.tensor.data_type, choices=chosen, plain=plain)
        return replace(x, name=Draw(sketch, recipe, x.name).call())

    return Step(operator, "", add)


def with_number(operator: str, side: str, value: int, form: str = "") -> Step:
    """Return arithmetic whose operand `side` is a constant that holds `value`.

    It is a scalar, or has the `form` "higher-rank", "larger" or "per-channel". With "but-one" the last channel has
    another value, and with "nearly" the scalar is slightly larger.
    """

    def arguments(x: Value) -> Arguments:
        shapes = {"higher-rank": [1] * (x.rank + 1), "larger": [2] + [1] * x.rank, "nearly": [], "": []}
        constant = np.full(shapes.get(form, x.along("c", x.size("c"), 1)), value, x.tensor.data_type)
        if form in ("but-one", "nearly"):
            constant.flat[-1] += 2 if form == "but-one" else 2.0**-17
        return {"a": x, "b": x, side: constant}

    return Step(operator, f"{side}={value}-{form}".rstrip("-"), arguments)


class Effect(NamedTuple):
    """What a step does to a value of some rank whose sizes are all equal."""

    operators: tuple[str, ...]
    rank: int
    keeps_shape: bool
    has_weights: bool
    options: tuple[str, ...]  # those of `VALUE_OPTIONS` that it sets


@cache
def effect(step: Step, rank: int = 4) -> Effect:
    """Try a step without computing anything, so that a chain's operators are known before it is built."""
    builder = Builder(Sketch("", chained=True, evaluates=False), new_size=6)
    x = builder.source("x", np.ones([6] * rank, np.float32), constant=False)
    y = step(x)
    operators = tuple(node.name for node in builder.sketch.nodes)
    options = tuple(name for name in builder.sketch.nodes[-1].arguments if name in VALUE_OPTIONS)
    return Effect(operators, y.rank, y.shape == x.shape, bool(builder.drawn), options)


def with_another(option: str, step: Step) -> Step:
    """Return the step with another value of one of its `VALUE_OPTIONS`."""

    def arguments(x: Value) -> Arguments:
        usual = step.setting(x) if callable(step.setting) else step.setting
        assert not isinstance(usual, Value)
        return {**usual, option: another_value(usual[option])}

    return Step(step.operator, f"other-{option}", arguments)


def another_value(value: float) -> float:
    """Return a value for one of the `VALUE_OPTIONS` that differs from this one."""
    return not value if isinstance(value, bool) else value + (1 if isinstance(value, int) else 0.25)


def _idle(operator: str) -> Step | None:
    idle = SETTINGS[operator].idle
    return Step(operator, "no-op", lambda x: idle(x.tensor)) if idle else None


ACTING = [Step(name, *setting) for name in sorted(SETTINGS) for setting in SETTINGS[name].acting.items()]
STEPS = {str(step): step for step in ACTING}
USUAL = [step for step in ACTING if not step.label]  # one for each operator
LEADING = [step for step in USUAL if SETTINGS[step.operator].leads]  # one for each class
IDLE = list(filter(None, map(_idle, sorted(SETTINGS))))
UNDOING = [
    (Step(name, f"before-{label}", first), Step(other, "undoing", second))
    for name in sorted(SETTINGS)
    for label, (first, other, second) in SETTINGS[name].undoing.items()
]


def steps_of(*operators: str) -> list[Step]:
    """Return the ways to call these operators that change their input, as opposed to no-ops."""
    return [step for step in ACTING if step.operator in operators]

"""The core suite's float16 cases of one node, in another float type."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.data_types import TYPES
from ...ops import OPERATORS
from ...ops.traits import Kind
from ..drafts import Draft
from ..draw import Recipe
from ..plan import draft_of, name_of
from ..sparse import EXACT_TERMS
from ..sweeps import Subject, options, styles, types

_MODEL = "float16"  # the type whose cases are repeated
_MAX_DENSE_TERMS = 8  # in a longer sum of ordinary values, the error bound would hide a lost term
_ABSOLUTE_NEAR_ZERO = ("erf", "sin", "tan", "tanh")  # their allowed error would exceed every small result
_SELECTING = ("argMax", "argMin", "reduceMax", "reduceMin", "maxPool2d")  # these reduce without rounding


def single_node_drafts(operator: str, data_type: str) -> Iterator[Draft]:
    """Yield a `Draft` for each of the operator's cases of one node in an extension float."""
    if any(data_type in limits.extension_types for limits in OPERATORS[operator].limits.values()):
        subject = Subject(operator)
        recipes = {name_of(new): new for old in _model_recipes(subject) for new in _retyped(subject, old, data_type)}
        yield from (draft_of(name, recipe) for name, recipe in recipes.items())


def _model_recipes(subject: Subject) -> Iterator[Recipe]:
    """Yield the recipes of the core suite's sweeps that vary the data type."""
    yield from types.each_type(subject)
    yield from options.pairs(subject)
    yield from styles.each_style(subject)
    yield from (subject.recipe(**fields) for fields in subject.family.extras)
    yield from types.real_work_in_each_type(subject)


def _retyped(subject: Subject, recipe: Recipe, data_type: str) -> Iterator[Recipe]:
    """Yield the recipes that put `data_type` in the place of float16, if that makes a useful case."""
    if not TYPES[data_type].is_arithmetic_float:  # `conversions` has its other cases
        is_moved = OPERATORS[recipe.operator].traits.kind is Kind.MOVEMENT and recipe.data_type == _MODEL
        if is_moved and recipe.values in ("ordinary", "nans"):
            yield replace(recipe, data_type=data_type, values=recipe.values.replace("ordinary", "any-value"))
        return
    second_type = subject.family.typing
    if recipe.operator == "cast" and recipe.values == "halves":  # `conversions` has every tie
        return
    if recipe.values == "small" and recipe.operator in _ABSOLUTE_NEAR_ZERO:
        return
    if recipe.choices.get(second_type) == _MODEL:
        yield replace(recipe, choices={**recipe.choices, second_type: data_type})
    if recipe.data_type == _MODEL:
        yield _with_tight_sums(subject, replace(recipe, data_type=data_type))


def _with_tight_sums(subject: Subject, recipe: Recipe) -> Recipe:
    """Return a recipe whose long axis is so short that a coarse format checks its sums tightly."""
    if recipe.values == "small-whole":  # sums of these are exact, if they are few enough
        longest = EXACT_TERMS[recipe.data_type] // (3 if recipe.shape else 9) | 1
    elif (subject.reduces or subject.name == "cumulativeSum") and subject.name not in _SELECTING:
        longest = _MAX_DENSE_TERMS + 1
    else:
        return recipe
    shape = recipe.shape and tuple(min(size, longest) for size in recipe.shape)
    return replace(recipe, shape=shape, sizes={role: min(size, longest) for role, size in recipe.sizes.items()})

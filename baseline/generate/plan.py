"""The cases of one call: their recipes and names."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..accuracy.expected import TIGHT_REASONS
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from .drafts import Draft, DrawCase, UnfitDraw
from .draw import Draw, Recipe, ranks_of
from .families import FAMILIES
from .sketch import Sketch
from .sweeps import Subject, core_recipes, further_recipes

FULL_DRAWS = 6  # of each core recipe


def name_of(recipe: Recipe) -> str:
    """A name says only what its own recipe fixes, so it does not change when cases are added."""
    words = [recipe.operator, recipe.data_type]
    if recipe.shape is not None:
        words.append("shape-" + "x".join(map(str, recipe.shape)))
    elif recipe.form == "single" or len(ranks_of(recipe.operator)) > 1:
        words.append(f"rank-{recipe.rank}" + ("" if recipe.form == "distinct" else f"-{recipe.form}"))
    words += [recipe.values] * (recipe.values != "ordinary") + ["plain"] * recipe.plain
    words += [f"{role}={size}" for role, size in recipe.sizes.items()]
    words += [f"{key}={'absent' if value is None else str(value).lower()}" for key, value in recipe.choices.items()]
    return " ".join(words + [f"({recipe.advisory})"] * bool(recipe.advisory))


def plan(operator: str, suite: str) -> dict[str, Recipe]:
    """Recipes by case name. The full suite contains the core suite."""
    subject = Subject(operator)
    recipes = {name_of(recipe): recipe for recipe in core_recipes(subject)}
    if suite == "full":
        core = dict(recipes)
        for recipe in further_recipes(subject):
            recipes.setdefault(name_of(recipe), recipe)
        recipes |= {f"{name} #{again}": recipe for again in range(2, FULL_DRAWS + 1) for name, recipe in core.items()}
    return recipes


def lone_drafts(operator: str, suite: str) -> Iterator[Draft]:
    """The cases of one call."""
    return (draft_of(name, recipe) for name, recipe in plan(operator, suite).items())


def draft_of(name: str, recipe: Recipe) -> Draft:
    fallbacks: list[DrawCase] = [partial(_undefined_case, recipe)]
    if recipe.values == "infinities":  # several may meet in every result
        fallbacks.insert(0, partial(_lone_case, replace(recipe, values="one-infinity")))
    return Draft(name, partial(_lone_case, recipe), disputed_by(recipe), fallbacks)


def disputed_by(recipe: Recipe) -> str:
    disputes = FAMILIES[recipe.operator].disputes
    return next((disputes[x] for x in [*recipe.choices.items(), ("rank", recipe.rank)] if x in disputes), "")


def _lone_case(recipe: Recipe, name: str, seed: str) -> Case:
    sketch = Sketch(seed, chained=False, tight=recipe.advisory in TIGHT_REASONS)
    Draw(sketch, recipe).call()
    return tracked_case(name, sketch.graph(sketch.outputs()), sketch.tracker, recipe.advisory)


def _undefined_case(recipe: Recipe, name: str, seed: str) -> Case:
    """Where a call has nothing but NaN to show, only an advisory case can compare it."""
    case = _lone_case(replace(recipe, advisory="nan"), name, seed)
    if not any(np.isnan(output.values).any() for output in (case.expected or {}).values()):
        raise UnfitDraw
    return case

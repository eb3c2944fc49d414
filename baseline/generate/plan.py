"""The cases that have a single node. Each is specified by a `Recipe`, from which it gets its name and data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..accuracy.expected import TIGHT_REASONS
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from .drafts import Draft, DrawCase, UnfitDraw
from .draw import Recipe, draw_single_node, ranks_of
from .families import FAMILIES
from .sweeps import Subject, core_recipes, further_recipes

FULL_DRAWS = 6  # how many times the full suite draws each core case


def name_of(recipe: Recipe) -> str:
    """Return the name of the case that `recipe` specifies. Nothing else affects it, so adding cases renames none."""
    words = [recipe.operator, recipe.data_type]
    if recipe.shape is not None:
        words.append("shape-" + "x".join(map(str, recipe.shape)))
    elif recipe.form == "single" or len(ranks_of(recipe.operator)) > 1:
        words.append(f"rank-{recipe.rank}" + ("" if recipe.form == "distinct" else f"-{recipe.form}"))
    if recipe.values != "ordinary":
        words.append(recipe.values)
    if recipe.plain:
        words.append("plain")
    words += [f"{role}={size}" for role, size in recipe.sizes.items()]
    words += [f"{key}={'absent' if value is None else str(value).lower()}" for key, value in recipe.choices.items()]
    return " ".join([*words, f"({recipe.advisory})"] if recipe.advisory else words)


def single_node_drafts(operator: str, suite: str) -> Iterator[Draft]:
    """Yield a `Draft` for each of the operator's cases that have a single node, in the core or the full suite."""
    subject = Subject(operator)
    recipes = {name_of(recipe): recipe for recipe in core_recipes(subject)}
    if suite == "full":
        core = dict(recipes)
        for recipe in further_recipes(subject):
            recipes.setdefault(name_of(recipe), recipe)
        recipes |= {f"{name} #{again}": recipe for again in range(2, FULL_DRAWS + 1) for name, recipe in core.items()}
    return (draft_of(name, recipe) for name, recipe in recipes.items())


def draft_of(name: str, recipe: Recipe) -> Draft:
    """Return the `Draft` of the case that `recipe` specifies, with fallbacks for data on which every result is NaN."""
    fallbacks: list[DrawCase] = [partial(_undefined_case, recipe)]
    if recipe.values == "infinities":  # infinities of both signs may meet in every result and give NaN
        fallbacks.insert(0, partial(_single_node_case, replace(recipe, values="one-infinity")))
    return Draft(name, partial(_single_node_case, recipe), disputed_by(recipe), fallbacks)


def disputed_by(recipe: Recipe) -> str:
    """Return the open point of the spec that a case recipe tests, or "" if it tests none."""
    disputes = FAMILIES[recipe.operator].disputes
    return next((disputes[x] for x in [*recipe.choices.items(), ("rank", recipe.rank)] if x in disputes), "")


def _single_node_case(recipe: Recipe, name: str, seed: str) -> Case:
    sketch = draw_single_node(recipe, seed, tight=recipe.advisory in TIGHT_REASONS).sketch
    return tracked_case(name, sketch.graph(), sketch.tracker, recipe.advisory)


def _undefined_case(recipe: Recipe, name: str, seed: str) -> Case:
    """Draw the call as an advisory case that expects NaN. Raise UnfitDraw if no output is NaN."""
    case = _single_node_case(replace(recipe, advisory="nan"), name, seed)
    if not any(np.isnan(output.values).any() for output in (case.expected or {}).values()):
        raise UnfitDraw
    return case

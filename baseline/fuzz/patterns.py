"""Adding the suites' rewrite patterns, chains, formulas and quantized layers to a random graph.

A rewrite pattern is a few nodes that an optimizer is likely to fuse or simplify.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import TypeVar

from ..core.data_types import FLOAT_TYPES
from ..generate.draw import Recipe
from ..generate.families import FAMILIES
from ..generate.graphs.chain import SIZES, Chain
from ..generate.graphs.formulas import FORMULAS
from ..generate.graphs.near_misses import variants
from ..generate.graphs.steps import ACTING, IDLE, LEADING, UNDOING
from ..generate.graphs.wirings import WIRINGS
from ..generate.quantized.cases import FORMS, SCHEMES, is_quantizable, layer_recipe, usual_scheme
from ..generate.quantized.converting import add_quantized_layer
from ..generate.rewrites import REWRITES, Rewrite
from ..generate.rewrites.cases import data_for, other_shape
from ..generate.shapes import LAYOUTS
from ..generate.sketch import Sketch
from ..ops import OPERATORS
from .operands import recent

Variant = TypeVar("Variant")

_KINDS = [[rewrite for rewrite in REWRITES if rewrite.pattern == first.pattern] for first in REWRITES if first.is_first]
_AROUND = {name: [rewrite for rewrite in REWRITES if name in rewrite.variant] for name in OPERATORS}
_FORMULAS = [formula for formula in FORMULAS if formula.has_near_misses]
_STEPS_BY_CLASS = [[step for step in ACTING if step.kind == leader.kind] for leader in LEADING]
_SMALL_SIZES = [name for name in SIZES if not name.startswith("long")]
_WIRINGS = [name for name in WIRINGS if "=" not in name and not name.startswith("side-by-side")]
_LAYERS = [(operator, form) for operator, forms in FORMS.items() for form in forms]


def add_pattern_in_turn(sketch: Sketch, seed: int, turn: int) -> None:
    """Add the pattern for this turn. Turns cycle through all kinds of pattern, with another variant in each cycle."""
    again, kind = divmod(turn, len(_KINDS) + len(_LAYERS))

    def variant(each: Sequence[Variant]) -> Variant:
        return Random(f"{seed} {kind}").sample(each, len(each))[again % len(each)]

    if kind < len(_KINDS):
        _add_rewrite(sketch, variant(_KINDS[kind]))
    else:
        recipe = _varied(sketch.random, layer_recipe(*_LAYERS[kind - len(_KINDS)]))
        add_quantized_layer(sketch, recipe, variant(list(SCHEMES.values())))


def add_formula_or_chain(sketch: Sketch) -> None:
    """Add one of the graphs suite's formulas or near misses, or a chain of any of its steps, which it crosses less."""
    random = sketch.random
    if random.random() < 0.25:
        graph = random.choice(variants(random.choice(_FORMULAS))).graph(str(random.random()))
        sketch.exposed += sketch.include(graph)
        return
    steps = [random.choice(random.choice(_STEPS_BY_CLASS)) for _ in range(random.randint(2, 4))]
    if random.random() < 0.2:
        steps.insert(random.randrange(len(steps)), random.choice(IDLE))
    if random.random() < 0.2:
        first, second = random.choice(UNDOING)
        steps = [first, *steps[:2], second]
    sizes, data_type = random.choice(_SMALL_SIZES), random.choices(FLOAT_TYPES, (6, 1))[0]
    wiring = random.choice(_WIRINGS) if random.random() < 0.3 else ""
    Chain(tuple(steps), random.choice(LAYOUTS), sizes, data_type=data_type, wiring=wiring).add_to(sketch)


def add_any_pattern(sketch: Sketch) -> None:
    """Add a random rewrite pattern. Each kind is equally likely, however many variants it has."""
    _add_rewrite(sketch, sketch.random.choice(sketch.random.choice(_KINDS)))


def add_pattern_around(sketch: Sketch, operator: str) -> None:
    """Add a quantized layer or a rewrite pattern that contains the operator, if there is one."""
    random = sketch.random
    if is_quantizable(operator) and random.random() < (0.6 if operator in FORMS else 0.15):
        _add_quantized(sketch, operator)
    elif _AROUND[operator]:
        _add_rewrite(sketch, random.choice(_AROUND[operator]))


def _add_rewrite(sketch: Sketch, rewrite: Rewrite) -> None:
    """Add a rewrite pattern, on an existing tensor or on new data that would reveal a wrong rewrite."""
    random, tensors = sketch.random, sketch.tensors
    ranks = [4] if len(rewrite.shape) == 4 else range(2, 7)
    x = recent(sketch, lambda name: tensors[name].data_type in rewrite.data_types and tensors[name].rank in ranks)
    if x is None or random.random() < 0.5:
        shape = other_shape(random, rewrite) if random.random() < 0.3 else rewrite.shape
        x = sketch.source("x", data_for(rewrite, random, random.choice(rewrite.data_types), shape))
    sketch.layout = random.choice((*LAYOUTS, ""))
    rewrite.add_to(sketch, x)


def _add_quantized(sketch: Sketch, operator: str) -> None:
    random = sketch.random
    if operator in FORMS:
        recipe = layer_recipe(operator, random.choice(list(FORMS[operator])))
        add_quantized_layer(sketch, _varied(random, recipe), random.choice(list(SCHEMES.values())))
    else:
        recipe = replace(layer_recipe(operator), plain=False)
        add_quantized_layer(sketch, recipe, usual_scheme(operator, random.choice(("uint8", "int8"))))


def _varied(random: Random, recipe: Recipe) -> Recipe:
    """Return the recipe with slightly larger sizes, and with random strides, padding and similar options."""
    offered = FAMILIES[recipe.operator].choices
    free = [key for key in ("alpha", "beta", "strides", "dilations", "padding") if key in offered]
    options = {key: random.choice(offered[key]) for key in free if random.random() < 0.4}
    sizes = {role: size + random.randrange(3) for role, size in recipe.sizes.items() if role != "batches"}
    return replace(recipe, sizes={**recipe.sizes, **sizes}, choices={**options, **recipe.choices})

"""Sizes like those of a small model's layers, at which kernels use tiles and threads."""

from dataclasses import replace
from random import Random

from ..generate.draw import Recipe, ranks_of
from ..generate.families import FAMILIES

MAX_ELEMENTS = 80_000
_SIZES = {
    **dict.fromkeys(("height", "width"), (14, 19, 28)),
    **dict.fromkeys(("channels", "outputs", "other"), (16, 24, 33)),
    **dict.fromkeys(("rows", "columns"), (49, 64, 130)),
    **dict.fromkeys(("inner", "features", "count"), (64, 131, 256)),
}
_SHAPES = ((1, 24, 28, 28), (2, 14, 14, 64), (2, 50, 192), (130, 257))


def at_real_size(random: Random, recipe: Recipe) -> Recipe:
    """Return the recipe with the sizes of a real layer."""
    roles = [role for role in FAMILIES[recipe.operator].sizes if role in _SIZES]
    if roles:
        sizes = {role: random.choice(_SIZES[role]) for role in roles}
        return replace(recipe, rank=max(ranks_of(recipe.operator)[0], 2), form="distinct", sizes=sizes)
    shapes = [shape for shape in _SHAPES if len(shape) in ranks_of(recipe.operator)]
    return replace(recipe, shape=random.choice(shapes), sizes={})

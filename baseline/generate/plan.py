"""The recipes of a suite, and their names."""

from .draw import Recipe, ranks_of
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

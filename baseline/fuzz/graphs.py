"""Random valid graphs, grown from the suite's own strategies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from ..accuracy.sharpness import is_judged
from ..core.data_types import TYPES, is_float
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from ..generate.draw import Draw, Recipe, data_types_of, ranks_of
from ..generate.families import FAMILIES
from ..generate.rewrites import REWRITES
from ..generate.shapes import factorization
from ..generate.sketch import Sketch
from ..graph.program import Node
from ..ops import OPERATORS
from .support import Support

MOST_OPERATORS = 12
_MOST_ELEMENTS = 400
_ACCEPTED = {name: (data_types_of(name), ranks_of(name)) for name in OPERATORS}
_TYPE_WEIGHTS = {"float32": 14, "float16": 4, "int32": 4}
_RANK_WEIGHTS = (1, 3, 6, 6, 8, 2, 1, 0.5, 0.5)
_LARGEST = {"float32": 1e6, "float16": 2e3}  # beyond these, later operators would overflow
_STYLES = ("negative", "large", "wide", "landmarks", "zeros")
_NEEDS = {"isNaN": "nans", "isInfinite": "infinities"}  # values that no computed operand is allowed to hold


def random_case(seed: int, index: int, operators: frozenset[str], support: Support) -> Case | None:
    """The index-th graph of a seed. It uses one of `operators`, if any are given. None if nothing would run."""
    sketch = Sketch(f"fuzz {seed} {index}", chained=True, shares=0.45, most_elements=_MOST_ELEMENTS)
    random, names = sketch.random, list(OPERATORS)
    length = random.randint(1, MOST_OPERATORS)
    wanted, wanted_from = sorted(operators), random.randrange(length)
    for _ in range(6 * length + 40):
        room = wanted_from if wanted else length
        if wanted and len(sketch.nodes) >= wanted_from:
            if _attempt(sketch, support, length, partial(_add_call, sketch, random.choice(wanted), support, True)):
                wanted = []
        elif len(sketch.nodes) >= length:
            break
        elif sketch.nodes and random.random() < 0.12:
            _attempt(sketch, support, room, partial(_add_rewrite, sketch))
        else:
            _attempt(sketch, support, room, partial(_add_call, sketch, random.choice(names), support, False))
    if wanted or not sketch.nodes:
        return None
    sketch.exposed += [node.outputs[0] for node in sketch.nodes if random.random() < 0.08]
    return tracked_case(
        f"fuzz seed {seed} graph {index}", sketch.graph(sketch.outputs()), sketch.tracker, tags=["fuzz"]
    )


def _attempt(sketch: Sketch, support: Support, most_nodes: int, grow: Callable[[], None]) -> bool:
    """Keep what `grow` adds only if it fits, if the backend would run it, and if its results can be judged."""
    mark = sketch.mark()
    try:
        grow()
    except (TypeError, OverflowError):  # the strategy cannot fit this operand, or its result is too large
        sketch.undo(mark)
        return False
    added = sketch.nodes[mark[1] :]
    if (
        added
        and len(sketch.nodes) <= most_nodes
        and all(support.allows(node, sketch.tensors) for node in added)
        and not any(_may_trap(sketch, node) or _reads_special_values(sketch, node) for node in added)
        and all(_is_informative(sketch, name) for node in added for name in node.outputs)
    ):
        return True
    sketch.undo(mark)
    return False


def _may_trap(sketch: Sketch, node: Node) -> bool:
    """An integer division by zero, or one that overflows, may rightly end in an error rather than a wrong value."""
    output = node.outputs[0]
    is_integer = not is_float(sketch.tensors[output].data_type)
    return node.name in ("div", "pow") and is_integer and sketch.tracker.radii[output] is not None


def _reads_special_values(sketch: Sketch, node: Node) -> bool:
    """The NaNs and infinities made for isNaN and isInfinite are not for other operators to share."""
    special = {other["a"] for other in sketch.nodes if other.name in _NEEDS and other is not node}
    return any(name in special for _, name in node.operands())


def _is_informative(sketch: Sketch, name: str) -> bool:
    values, radius, tensor = sketch.values[name], sketch.tracker.radii[name], sketch.tensors[name]
    if tensor.rank > 8:
        return False
    lowest, highest = values.min(), values.max()
    if lowest == highest and values.size > 3:
        return False
    if is_float(tensor.data_type) and not max(-lowest, highest) < _LARGEST[tensor.data_type]:
        return False
    return radius is None or int(np.count_nonzero(is_judged(values, radius))) >= 0.85 * values.size


def _recent(sketch: Sketch, fits: Callable[[str], bool]) -> str | None:
    """Mostly the newest operand that fits, which makes a chain; otherwise an older one, which makes a branch."""
    names = [name for node in sketch.nodes for name in (next(node.operands())[1], *node.outputs) if fits(name)]
    if not names:
        return None
    return names[-1] if sketch.random.random() < 0.7 else sketch.random.choice(names)


def _add_call(sketch: Sketch, operator: str, support: Support, insist: bool) -> None:
    """`insist` often starts a new branch, in case no operand so far suits the operator."""
    random, (data_types, ranks) = sketch.random, _ACCEPTED[operator]
    data_types = [data_type for data_type in data_types if support.offers(operator, data_type)]
    if not data_types:
        return
    starts_afresh = (insist and random.random() < 0.3) or operator in _NEEDS
    if given := None if starts_afresh else _operand_for(sketch, data_types, ranks):
        Draw(sketch, Recipe(operator, sketch.tensors[given].data_type, plain=random.random() < 0.15), given).call()
    elif insist or not sketch.nodes or random.random() < 0.3:
        Draw(sketch, _new_branch(random, operator, data_types, ranks)).call()


def _operand_for(sketch: Sketch, data_types: Sequence[str], ranks: range) -> str | None:
    """An existing operand, reshaped if none has a rank that suits."""
    tensors = sketch.tensors
    given = _recent(sketch, lambda name: tensors[name].data_type in data_types and tensors[name].rank in ranks)
    if given is None and (other := _recent(sketch, lambda name: tensors[name].data_type in data_types)):
        shape = factorization(sketch.random, math.prod(tensors[other].shape), max(ranks[0], 1))
        return sketch.call("reshape", input=other, newShape=list(shape))
    return given


def _new_branch(random: Random, operator: str, data_types: Sequence[str], ranks: range) -> Recipe:
    """A call on inputs of its own."""
    family = FAMILIES[operator]
    data_type = random.choices(data_types, [_TYPE_WEIGHTS.get(name, 1) for name in data_types])[0]
    rank = random.choices(ranks, _RANK_WEIGHTS[ranks[0] : ranks[-1] + 1])[0]
    offered = family.styles if is_float(data_type) else family.integer_styles
    styles = [x for x in _STYLES if offered.get(x) == "" and (x != "negative" or TYPES[data_type].is_signed)]
    values = _NEEDS.get(operator) or (random.choice(styles) if styles and random.random() < 0.25 else "ordinary")
    form = "thin" if rank > 4 or random.random() < 0.3 else "dense" if rank == 4 else "distinct"
    recipe = Recipe(operator, data_type, rank, form, values=values)
    if random.random() < 0.9:
        return recipe
    length = random.randrange(5, 40)  # most leave a tail after a vector loop
    if family.sizes:
        return replace(recipe, sizes={random.choice(family.sizes): min(length, 19)})
    return replace(recipe, shape=(2, length)) if rank == 2 else recipe


def _add_rewrite(sketch: Sketch) -> None:
    """Each kind of rewrite is as likely as any other, however many variants it has."""
    build = sketch.random.choice(_REWRITE_KINDS)
    rewrite = sketch.random.choice([rewrite for rewrite in REWRITES if rewrite.build is build])
    tensors, ranks = sketch.tensors, [4] if len(rewrite.shape) == 4 else range(2, 7)
    given = _recent(sketch, lambda name: tensors[name].data_type in rewrite.data_types and tensors[name].rank in ranks)
    if given is not None:
        rewrite.build(sketch, given, *rewrite.variant)


_REWRITE_KINDS = list(dict.fromkeys(rewrite.build for rewrite in REWRITES))

"""Random valid graphs, built node by node with the generators that the suites use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from ..accuracy.expected import track
from ..accuracy.tightness import is_judged
from ..core.data_types import TYPES, is_float
from ..core.tensor import Tensor
from ..failures.shrinking.nodes import with_flipped
from ..fixtures.case import Case
from ..fixtures.making import tracked_case, with_later_runs
from ..generate.contexts.consumers import with_shape_consumers
from ..generate.contexts.views import VIEWS, with_views
from ..generate.draw import Draw, Recipe, data_types_of, is_image_operator, ranks_of
from ..generate.families import FAMILIES
from ..generate.rewrites.cases import with_noop_inside
from ..generate.sketch import Sketch
from ..graph.disputes import disputed_node, disputed_point
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops import OPERATORS
from . import real_sizes
from .operands import operand_for
from .patterns import add_any_pattern, add_formula_or_chain, add_pattern_around, add_pattern_in_turn
from .support import Support

MAX_OPERATORS = 12
_MAX_ELEMENTS = 400
_MAX_ATTEMPTS = 400  # to add a node to one graph
_REAL_SIZE_EVERY = 50  # graphs
_TYPES_AND_RANKS = {name: (data_types_of(name), ranks_of(name)) for name in OPERATORS}
_TYPE_WEIGHTS = {"float32": 14, "float16": 4, "int32": 4}
_RANK_WEIGHTS = (1, 3, 6, 6, 8, 2, 1, 0.5, 0.5)
_MAX_MAGNITUDE = {"float32": 1e6, "float16": 2e3}  # beyond these, later operators would overflow
_STYLES = ("negative", "large", "wide", "landmarks", "zeros")
# By operator, the style of input values that it needs, such as NaNs for isNaN. No other operator may read them.
_NEEDED_STYLE = {name: family.needs for name, family in FAMILIES.items() if family.needs != "ordinary"}
# Products and image kernels are three times as likely as other operators, since engines optimize them most.
_WEIGHTED_OPERATORS = [
    name for name, each in OPERATORS.items() for _ in range(3 if each.traits.factors or is_image_operator(name) else 1)
]


def random_case(seed: int, index: int, operators: frozenset[str], support: Support) -> Case | None:
    """Return the graph with this index for a seed, as a case, or None if none can be built that the backend supports.

    If `operators` are given, it uses at least one of them.
    """
    sketch = Sketch(f"fuzz {seed} {index}", chained=True, explores=True, shares=0.45, max_elements=_MAX_ELEMENTS)
    random, length = sketch.random, sketch.random.randint(1, MAX_OPERATORS)
    if index % _REAL_SIZE_EVERY == _REAL_SIZE_EVERY - 1:
        sketch.max_elements, length = real_sizes.MAX_ELEMENTS, random.randint(1, 4)
    elif index % 2 == 0 and not operators:  # so that every pattern is sure to occur
        _attempt(sketch, support, MAX_OPERATORS, partial(add_pattern_in_turn, sketch, seed, index // 2))
    elif index % 4 == 1 and not operators:
        _attempt(sketch, support, MAX_OPERATORS, partial(add_formula_or_chain, sketch))
    if not _grow(sketch, length, sorted(operators), support):
        return None
    sketch.exposed += [node.outputs[0] for node in sketch.nodes if random.random() < 0.08]
    graph, name = sketch.graph(sketch.outputs()), f"fuzz seed {seed} graph {index}"
    if random.random() < 0.25 and (changed := _in_context(graph, random, support)):
        return tracked_case(name, changed, sketch.track(changed), tags=["fuzz"])
    case = tracked_case(name, graph, sketch.tracker, tags=["fuzz"])
    if random.random() < 0.15 and (again := _on_other_inputs(graph)):
        return with_later_runs(case, tracked_case(name, again, sketch.track(again)))
    return case


def _grow(sketch: Sketch, length: int, wanted: Sequence[str], support: Support) -> bool:
    """Add about `length` random nodes. Return whether the graph has a node, and a `wanted` operator if any is given."""
    random = sketch.random
    wanted_from = random.randrange(length)
    offered = [name for name in _WEIGHTED_OPERATORS if support.offers(name)]
    if not offered or (wanted and not any(map(support.offers, wanted))):
        return False
    for attempt in range(_MAX_ATTEMPTS):
        if attempt >= 6 * length + 40:  # settle for a shorter graph
            length, wanted_from = 1, 0
        is_due = bool(wanted) and len(sketch.nodes) >= wanted_from
        if not wanted and len(sketch.nodes) >= length:
            break
        operator = random.choice(wanted) if is_due else random.choice(offered)
        room = wanted_from if wanted and not is_due else length
        takes_patterns = sketch.max_elements == _MAX_ELEMENTS and (is_due or not wanted)
        if takes_patterns and random.random() < 0.35:
            _attempt(sketch, support, MAX_OPERATORS - bool(wanted), partial(add_pattern_around, sketch, operator))
        elif takes_patterns and not wanted and random.random() < 0.1:
            _attempt(sketch, support, MAX_OPERATORS, partial(add_any_pattern, sketch))
        else:
            room = max(room, len(sketch.nodes) + is_due)
            _attempt(sketch, support, room, partial(_add_node, sketch, operator, support, is_due))
        if is_due and any(node.name in wanted for node in sketch.nodes):
            wanted = ()
    return bool(sketch.nodes) and not wanted


def _in_context(graph: CaseGraph, random: Random, support: Support) -> CaseGraph | None:
    """Return the graph with a no-op inside it, a view before it, or nodes after it that depend on its shapes.

    Return None if the result is invalid, too large, or not supported by the backend.
    """
    if any(name in _NEEDED_STYLE for name in graph.operator_names):
        return None
    kind = random.choice(("no-op", "no-op", "view", "view", "consumers"))
    if kind == "no-op":
        changed = with_noop_inside(graph, random)
    elif kind == "view":
        names = random.sample(graph.needed_inputs, min(len(graph.needed_inputs), 2))
        changed = with_views(graph, names, random.choice(list(VIEWS.values())))
    else:
        changed = with_shape_consumers(graph)
    try:
        changed.validate()
    except TypeError:
        return None
    runs = all(support.allows(node, changed.tensors) for node in changed.nodes) and not disputed_point(changed)
    if not runs or len(changed.nodes) > MAX_OPERATORS:
        return None
    return changed if not support.needs_probes or support.probe(changed, changed.nodes, track(changed).values) else None


def _on_other_inputs(graph: CaseGraph) -> CaseGraph | None:
    """Return the graph with its float inputs reversed, or None if it has none or a divisor could become zero."""
    floats = [name for name in graph.needed_inputs if is_float(graph.tensors[name].data_type)]
    if not floats or any(_divides_integers(node, graph.tensors) for node in graph.nodes):
        return None
    return with_flipped(graph, floats)


def _divides_integers(node: Node, tensors: Mapping[str, Tensor]) -> bool:
    return node.operator.traits.divides and not is_float(tensors[node.primary_input].data_type)


def _attempt(sketch: Sketch, support: Support, max_nodes: int, grow: Callable[[], None]) -> bool:
    """Call `grow`, and undo it unless the new nodes fit, are supported, and give results that can reveal a fault."""
    mark, sketch.max_nodes = sketch.mark(), max_nodes
    try:
        grow()
    except (TypeError, OverflowError):  # the operator does not take this operand, or the graph gets too large
        sketch.undo(mark)
        return False
    added = sketch.nodes[mark[1] :]
    if (
        added
        and all(support.allows(node, sketch.tensors) for node in added)
        and not any(disputed_node(node, sketch.tensors) for node in added)
        and not any(_may_trap(sketch, node) or _reads_special_values(sketch, node) for node in added)
        and all(_is_informative(sketch, name) for node in added for name in node.outputs)
        and (not support.needs_probes or support.probe(sketch.graph(sketch.outputs()), added, sketch.values))
    ):
        return True
    sketch.undo(mark)
    return False


def _may_trap(sketch: Sketch, node: Node) -> bool:
    """Return whether an integer division may divide by zero or overflow, for which a backend may raise an error."""
    return _divides_integers(node, sketch.tensors) and sketch.tracker.radii[node.outputs[0]] is not None


def _reads_special_values(sketch: Sketch, node: Node) -> bool:
    """Return whether a node reads the NaNs and infinities that were made for another node, such as isNaN."""
    special = {other["a"] for other in sketch.nodes if other.name in _NEEDED_STYLE and other is not node}
    return any(name in special for _, name in node.operands())


def _is_informative(sketch: Sketch, name: str) -> bool:
    """Return whether a tensor's values vary, are of moderate size, and mostly have tight error bounds."""
    values, radius, tensor = sketch.values[name], sketch.tracker.radii[name], sketch.tensors[name]
    if tensor.rank > 8:
        return False
    lowest, highest = values.min(), values.max()
    if lowest == highest and values.size > 3:
        return False
    if is_float(tensor.data_type) and not max(-lowest, highest) < _MAX_MAGNITUDE[tensor.data_type]:
        return False
    return radius is None or int(np.count_nonzero(is_judged(values, radius))) >= 0.85 * values.size


def _add_node(sketch: Sketch, operator: str, support: Support, insist: bool) -> None:
    """Try to add one node of an operator. With `insist`, fall back on new inputs if no existing tensor suits it."""
    random, (data_types, ranks) = sketch.random, _TYPES_AND_RANKS[operator]
    data_types = [data_type for data_type in data_types if support.offers(operator, data_type)]
    if not data_types:
        return
    starts_afresh = (insist and random.random() < 0.3) or operator in _NEEDED_STYLE
    if given := None if starts_afresh else operand_for(sketch, data_types, ranks):
        Draw(sketch, Recipe(operator, sketch.tensors[given].data_type, plain=random.random() < 0.15), given).call()
    elif insist or not sketch.nodes or random.random() < 0.3:
        recipe = _new_branch(random, operator, data_types, ranks)
        is_large = sketch.max_elements > _MAX_ELEMENTS
        Draw(sketch, real_sizes.at_real_size(random, recipe) if is_large else recipe).call()


def _new_branch(random: Random, operator: str, data_types: Sequence[str], ranks: range) -> Recipe:
    """Return a random recipe for a node whose inputs are all new."""
    family = FAMILIES[operator]
    data_type = random.choices(data_types, [_TYPE_WEIGHTS.get(name, 1) for name in data_types])[0]
    rank = random.choices(ranks, _RANK_WEIGHTS[ranks[0] : ranks[-1] + 1])[0]
    offered = family.styles if is_float(data_type) else family.integer_styles
    styles = [x for x in _STYLES if offered.get(x) == "" and (x != "negative" or TYPES[data_type].is_signed)]
    values = _NEEDED_STYLE.get(operator) or (random.choice(styles) if styles and random.random() < 0.25 else "ordinary")
    form = "thin" if rank > 4 or random.random() < 0.3 else "dense" if rank == 4 else "distinct"
    recipe = Recipe(operator, data_type, rank, form, values=values)
    if random.random() < 0.9:
        return recipe
    length = random.randrange(5, 40)  # most such lengths leave a remainder after a vectorized loop
    if family.sizes:
        return replace(recipe, sizes={random.choice(family.sizes): min(length, 19)})
    return replace(recipe, shape=(2, length)) if rank == 2 else recipe

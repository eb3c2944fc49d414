"""The cases of the rewrite patterns. Each pattern runs in several settings, such as another shape or float16."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random

from ...core.data_types import Array, Shape
from ...fixtures.case import Case
from ...fixtures.making import tracked_case, with_later_runs
from ...graph.model import CaseGraph
from ..contexts.noops import NOOPS, with_noops
from ..drafts import Draft, UnfitDraw, graph_case
from ..shapes import LAYOUTS, draw_shape
from ..sketch import Sketch
from ..values import STYLES, Domain, as_tensor
from .registry import REWRITES, Rewrite

_HAVE_FLOAT16 = {(rewrite.operator, rewrite.title) for rewrite in REWRITES if "float16" in rewrite.data_types}
_SETTINGS = ("other-shape", "idle-call", "no-constants", "float16", "run-again")


def rewrite_drafts(operator: str, suite: str) -> Iterator[Draft]:
    """Yield a `Draft` for each case of the rewrite patterns that belong in this operator's fixture file."""
    for rewrite in REWRITES:
        if rewrite.operator == operator:
            for data_type in rewrite.data_types if rewrite.is_varied or not rewrite.has_layout else ():
                yield _draft(rewrite, data_type, "")
            yield from (_draft(rewrite, rewrite.data_types[0], setting) for setting in _settings(rewrite, suite))


def _settings(rewrite: Rewrite, suite: str) -> Iterator[str]:
    """Yield the settings, such as a layout or another shape, in which one variant of a rewrite pattern is tested.

    In the core suite, a pattern's first variant gets all of them, and the other variants two in five.
    """
    yield from LAYOUTS if rewrite.has_layout else ()
    lacks_float16 = rewrite.data_types[0] == "float32" and (rewrite.operator, rewrite.title) not in _HAVE_FLOAT16
    settings = [setting for setting in _SETTINGS if setting != "float16" or lacks_float16]
    if suite == "full" or rewrite.is_first:
        yield from settings
    elif rewrite.is_varied:
        yield from (x for x in settings if zlib.crc32(f"{x} {rewrite.title}".encode()) % 5 < 2)


def _draft(rewrite: Rewrite, data_type: str, setting: str) -> Draft:
    if setting == "float16":
        data_type, setting = setting, ""
    name = f"{rewrite.operator} {data_type} graph {rewrite.title}" + (f", {setting}" if setting else "")
    # Some patterns accept no other shape.
    own_shape = [partial(_case, rewrite, data_type, "")] if setting == "other-shape" else []
    return Draft(name, partial(_case, rewrite, data_type, setting), fallbacks=own_shape)


def _case(rewrite: Rewrite, data_type: str, setting: str, name: str, seed: str) -> Case:
    """Draw one case of a pattern. Intermediate results are not outputs, since that would stop the rewrite."""
    sketch = Sketch(seed, chained=True)
    sketch.layout = setting if setting in LAYOUTS else ""
    shape = other_shape(sketch.random, rewrite) if setting == "other-shape" else rewrite.shape
    x = sketch.source("x", data_for(rewrite, sketch.random, data_type, shape))
    try:
        rewrite.add_to(sketch, x)
    except TypeError:
        if setting != "other-shape":
            raise
        raise UnfitDraw from None
    graph = sketch.graph()
    if setting == "idle-call":
        return graph_case(name, with_noop_inside(graph, sketch.random))
    if setting == "no-constants":
        graph = graph.changed(constants=frozenset())
    first = tracked_case(name, graph, sketch.tracker, tags=["graph"])
    if setting == "run-again":
        again = graph.with_inputs({x: data_for(rewrite, sketch.random, data_type, shape)})
        return with_later_runs(replace(first, tags=("graph", "state")), graph_case(name, again))
    return first


def data_for(rewrite: Rewrite, random: Random, data_type: str, shape: Shape) -> Array:
    """Return random input data of the kind that the rewrite pattern needs."""
    return as_tensor(STYLES[rewrite.values](random, data_type, math.prod(shape), Domain()), data_type, shape)


def other_shape(random: Random, rewrite: Rewrite) -> Shape:
    """Return another input shape for a pattern: one of a different rank, or one with equal sizes."""
    rank = 4 if rewrite.has_layout else random.choice((2, 3, 4, 5))
    if rank == len(rewrite.shape) or random.random() < 0.2:
        return (4 if rank == 2 else 3 if rank < 5 else 2,) * rank
    return draw_shape(random, "distinct" if rank < 4 else "thin", rank)


def with_noop_inside(graph: CaseGraph, random: Random) -> CaseGraph:
    """Return the graph with a random no-op before one of its nodes, on a computed operand if there is one."""
    position = random.randrange(len(graph.nodes))
    operands = [name for _, name in graph.nodes[position].operands()]
    operand = min(operands, key=lambda name: (name in graph.constants, name in graph.inputs))
    return with_noops(graph, position, [operand], random.choice(NOOPS))

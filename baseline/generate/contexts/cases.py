"""The cases that put each operator in each context."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.data_types import Array, data_type_of, is_float
from ...fixtures.case import Case
from ...fixtures.making import with_later_runs
from ...graph.model import CaseGraph
from ...graph.program import Node
from ...ops import OPERATORS
from ..covering import each_value
from ..drafts import Draft, graph_case
from ..draw import Draw, Recipe, draw_single_node
from ..plan import disputed_by, name_of
from ..sweeps import Subject
from ..values import as_tensor
from .consumers import with_shape_consumers
from .noops import NOOPS, with_noops
from .views import VIEWS, negation, with_views

# Optimizers fuse neighbours into these operators and into products, so those are tested after every no-op. Any other
# operator is tested after a random one.
_FUSING = ("averagePool2d", "maxPool2d", "batchNormalization", "layerNormalization", "softmax", "reduceMean", "add")
_ALL_OPERANDS_VIEWED = ("slice", "transpose")  # the other views leave the weights constant


def context_drafts(operator: str) -> Iterator[Draft]:
    """Yield the cases, as `Draft`s, that put the operator after views or no-ops, read its result, or run it again."""
    subject = Subject(operator)
    usual = subject.recipe(choices=subject.usual_choices(), plain=True, values=subject.family.needs)
    cube = replace(usual, rank=subject.nearest_rank(3))
    stem = f"{operator} {usual.data_type}"
    for view in VIEWS:
        recipe = _with_constants(cube, "none" if view in _ALL_OPERANDS_VIEWED else "weights")
        yield Draft(f"{stem} graph fed-by {view}", partial(_fed_by_view, recipe, view))
    for noop in NOOPS if OPERATORS[operator].traits.factors or operator in _FUSING else ():
        yield Draft(f"{stem} graph fed-by idle {noop}", partial(_fed_by_noop, usual, noop))
    yield Draft(f"{stem} graph fed-by idle-call", partial(_fed_by_noop, replace(usual, plain=False), ""))
    for recipe in _each_output_shape(subject):
        yield Draft(f"{name_of(recipe)} graph shape-consumed", partial(_consumed, recipe))
    yield Draft(f"{stem} graph exposed-and-read", partial(_exposed_and_read, _with_constants(usual, "none")))
    for constants in ("none", "weights")[: subject.operand_count]:
        recipe = _with_constants(replace(usual, plain=constants == "weights"), constants)
        yield Draft(f"{stem} run-again constants={constants}", partial(_run_again, recipe))


def _with_constants(recipe: Recipe, constants: str) -> Recipe:
    return replace(recipe, choices={**recipe.choices, "constants": constants})


def _each_output_shape(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes that cover the option values which affect the output's shape."""
    rank = subject.nearest_rank(3 if subject.takes_any_shape else 4)
    if subject.family.positional:
        rows = list(each_value(subject.choices))
    else:  # only broadcasting affects an element-wise operator's shape
        kinds = ("scalar", "lower-rank", "both-lower-rank") if subject.broadcasts else ()
        rows = [subject.offered(broadcast=kind, swap=kind != "lower-rank") for kind in kinds]
    recipes = [subject.recipe(rank=rank, choices=row, values=subject.family.needs) for row in rows or [{}]]
    return (recipe for recipe in recipes if not disputed_by(recipe))


def _drawn(recipe: Recipe, seed: str) -> tuple[Draw, CaseGraph]:
    draw = draw_single_node(recipe, seed, evaluates=False)
    return draw, draw.sketch.graph()


def _run_time_data(graph: CaseGraph) -> list[str]:
    """Return the graph inputs that have the primary input's type. Few engines can take views of the others."""
    data_type = graph.tensors[graph.nodes[0].primary_input].data_type
    return [name for name in graph.needed_inputs if graph.tensors[name].data_type == data_type]


def _fed_by_view(recipe: Recipe, view: str, name: str, seed: str) -> Case:
    _, graph = _drawn(recipe, seed)
    return graph_case(name, with_views(graph, _run_time_data(graph), VIEWS[view]))


def _fed_by_noop(recipe: Recipe, noop: str, name: str, seed: str) -> Case:
    draw, graph = _drawn(recipe, seed)
    return graph_case(name, with_noops(graph, 0, _run_time_data(graph), noop or draw.random.choice(NOOPS)))


def _consumed(recipe: Recipe, name: str, seed: str) -> Case:
    return graph_case(name, with_shape_consumers(_drawn(recipe, seed)[1]))


def _exposed_and_read(recipe: Recipe, name: str, seed: str) -> Case:
    """Return a case whose node's operands and results are graph outputs too, so no node may overwrite them."""
    _, graph = _drawn(recipe, seed)
    operands, readers = _run_time_data(graph), []
    for result in graph.outputs:
        is_arithmetic = is_float(graph.tensors[result].data_type)
        call = ("neg", {"input": result}) if is_arithmetic else ("cast", {"input": result, "dataType": "float32"})
        readers.append(Node(*call, (f"{result}_read",)))
    fed = with_views(graph, operands, negation)
    outputs = [*(x for x in operands if x not in fed.inputs), *graph.outputs, *(node.outputs[0] for node in readers)]
    return graph_case(name, fed.changed(nodes=[*fed.nodes, *readers], outputs=outputs))


def _run_again(recipe: Recipe, name: str, seed: str) -> Case:
    """Return a case of three runs on different inputs, so that a stale result in either of two buffers shows."""
    draw, graph = _drawn(recipe, seed)
    runs = [graph]
    for _ in range(2):
        inputs = runs[-1].inputs
        runs.append(graph.changed(inputs={**inputs, **{x: _other(draw, runs[-1], x) for x in graph.needed_inputs}}))
    return with_later_runs(*(graph_case(name, run, tags=["state"]) for run in runs))


def _other(draw: Draw, graph: CaseGraph, name: str) -> Array:
    """Return values for an input's next run: new ones, or the old ones reversed if they had to suit the call."""
    array, node = graph.inputs[name], graph.nodes[0]
    parameter = next(parameter for parameter, operand in node.operands() if operand == name)
    if name in draw.freely_drawn:
        return as_tensor(draw.values(parameter, array.size, data_type_of(array)), data_type_of(array), array.shape)
    holds_coordinates = parameter == "indices" and node.operator.traits.indexes_leading_axes
    return np.array(np.flip(array, tuple(range(array.ndim - holds_coordinates))))

"""Each operator in each of its surroundings."""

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
from ..draw import Draw, Recipe
from ..plan import disputed_by, name_of
from ..sketch import Sketch
from ..sweeps import Subject
from ..values import as_tensor
from .consumers import with_shape_consumers
from .idle import IDLE_CALLS, with_idle_calls
from .views import VIEWS, negation, with_views

# With the products, what optimizers fold their neighbours into. They meet every idle call; others meet one.
_FUSING = ("averagePool2d", "maxPool2d", "batchNormalization", "layerNormalization", "softmax", "reduceMean", "add")
_ALL_OPERANDS_VIEWED = ("slice", "transpose")  # the other views leave the weights constant


def surrounded_drafts(operator: str) -> Iterator[Draft]:
    subject = Subject(operator)
    busy = subject.recipe(choices=subject.busy(), plain=True, values=subject.family.needs)
    cube = replace(busy, rank=subject.nearest_rank(3))
    stem = f"{operator} {busy.data_type}"
    for view in VIEWS:
        recipe = _with_constants(cube, "none" if view in _ALL_OPERANDS_VIEWED else "weights")
        yield Draft(f"{stem} graph fed-by {view}", partial(_fed_by_view, recipe, view))
    for idle in IDLE_CALLS if OPERATORS[operator].traits.factors or operator in _FUSING else ():
        yield Draft(f"{stem} graph fed-by idle {idle}", partial(_fed_by_idle_call, busy, idle))
    yield Draft(f"{stem} graph fed-by idle-call", partial(_fed_by_idle_call, replace(busy, plain=False), ""))
    for recipe in _each_output_shape(subject):
        yield Draft(f"{name_of(recipe)} graph shape-consumed", partial(_consumed, recipe))
    yield Draft(f"{stem} graph exposed-and-read", partial(_exposed_and_read, _with_constants(busy, "none")))
    for constants in ("none", "weights")[: subject.operand_count]:
        recipe = _with_constants(replace(busy, plain=constants == "weights"), constants)
        yield Draft(f"{stem} run-again constants={constants}", partial(_run_again, recipe))


def _with_constants(recipe: Recipe, constants: str) -> Recipe:
    return replace(recipe, choices={**recipe.choices, "constants": constants})


def _each_output_shape(subject: Subject) -> Iterator[Recipe]:
    rank = subject.nearest_rank(3 if subject.takes_any_shape else 4)
    if subject.family.positional:
        rows = list(each_value(subject.choices))
    else:  # its options leave the shape alone, but for broadcasting
        kinds = ("scalar", "lower-rank", "both-lower-rank") if subject.broadcasts else ()
        rows = [subject.offered(broadcast=kind, swap=kind != "lower-rank") for kind in kinds]
    recipes = [subject.recipe(rank=rank, choices=row, values=subject.family.needs) for row in rows or [{}]]
    return (recipe for recipe in recipes if not disputed_by(recipe))


def _drawn(recipe: Recipe, seed: str) -> tuple[Draw, CaseGraph]:
    draw = Draw(Sketch(seed, chained=False), recipe)
    draw.call()
    return draw, draw.sketch.graph(draw.sketch.outputs())


def _run_time_data(graph: CaseGraph) -> list[str]:
    """Not indices or conditions, which few engines can view."""
    data_type = graph.tensors[graph.nodes[0].primary_input].data_type
    return [name for name in graph.needed_inputs if graph.tensors[name].data_type == data_type]


def _fed_by_view(recipe: Recipe, view: str, name: str, seed: str) -> Case:
    _, graph = _drawn(recipe, seed)
    return graph_case(name, with_views(graph, _run_time_data(graph), VIEWS[view]))


def _fed_by_idle_call(recipe: Recipe, idle: str, name: str, seed: str) -> Case:
    draw, graph = _drawn(recipe, seed)
    return graph_case(name, with_idle_calls(graph, 0, _run_time_data(graph), idle or draw.random.choice(IDLE_CALLS)))


def _consumed(recipe: Recipe, name: str, seed: str) -> Case:
    return graph_case(name, with_shape_consumers(_drawn(recipe, seed)[1]))


def _exposed_and_read(recipe: Recipe, name: str, seed: str) -> Case:
    """Its operands and its results are outputs of the graph, so no later call may overwrite them."""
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
    """Three runs, so that a result left in either of two alternating buffers shows."""
    draw, graph = _drawn(recipe, seed)
    runs = [graph]
    for _ in range(2):
        inputs = runs[-1].inputs
        runs.append(graph.changed(inputs={**inputs, **{x: _other(draw, runs[-1], x) for x in graph.needed_inputs}}))
    return with_later_runs(*(graph_case(name, run, tags=["state"]) for run in runs))


def _other(draw: Draw, graph: CaseGraph, name: str) -> Array:
    """New values, or the old ones in reverse where the family made them to suit the call."""
    array, node = graph.inputs[name], graph.nodes[0]
    parameter = next(parameter for parameter, operand in node.operands() if operand == name)
    if name in draw.freely_drawn:
        return as_tensor(draw.values(parameter, array.size, data_type_of(array)), data_type_of(array), array.shape)
    holds_coordinates = parameter == "indices" and node.operator.traits.indexes_leading_axes
    return np.array(np.flip(array, tuple(range(array.ndim - holds_coordinates))))

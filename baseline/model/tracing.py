"""Importing a model while running it on its inputs, so that no node has to be refused.

Where a translation needs a value, such as a shape or the condition of an If, the reference computes the layers so far.
A node that WebNN cannot express still becomes a layer, and another implementation supplies its outputs.
"""

import contextlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer
from ..formats.onnx.importing.control_flow import inlined
from ..formats.onnx.importing.converters import converter_of
from ..formats.onnx.importing.dimensions import declared_shape
from ..formats.onnx.importing.limits import MAX_NODES, MemoryBudget, check_limit
from ..formats.onnx.importing.loading import Import, Source, name_of, naming_file
from ..formats.onnx.importing.reading import domain_of, read_model
from ..formats.onnx.importing.schemas import inferred_outputs
from ..formats.onnx.importing.translating import Scope, names_read
from ..formats.onnx.importing.values import BOOL, NeedsConstant, Refusal, Value, refuse_unless
from ..support.errors import InputError, brief
from .inputs import Given, converted_inputs, drawn_input, drawn_inputs
from .limits import check_graph, check_size
from .reference import node_evaluator
from .second_opinion import NoOpinion, first_opinion, in_onnx_type, in_webnn_type, model_of_node
from .store import Store

# Runs a model on the backend under test, and returns its outputs, or None if it cannot.
RunModel: TypeAlias = Callable[[ModelProto, Mapping[str, Array]], Mapping[str, Array] | None]

MAX_UNROLLED_NODES = 2000  # a Loop that runs more nodes than this stays one layer


class Traced(NamedTuple):
    """A model as it ran on some inputs."""

    model: ImportedModel
    inputs: dict[str, Array]


def trace_model(
    path: Source,
    dims: Mapping[str, int] | None = None,
    arrays: Given | None = None,
    seed: int = 0,
    backend: RunModel | None = None,
) -> Traced:
    """Import a model for its inputs, which are `arrays` or else drawn with `seed`. Raises InputError for a bad one.

    `backend` is asked for the outputs of a node that no second opinion knows, such as a custom operator.
    """
    with naming_file(path) as source, Store() as store:
        model, weights = read_model(source, budget := MemoryBudget())
        given = converted_inputs(model.graph.input, arrays or {})
        trace = _Trace(model, weights, dims or {}, given, budget, store, backend)
        if arrays is not None and (missing := [x.name for x in trace.inputs if x.name in trace.read - given.keys()]):
            raise InputError(f"--inputs has no array for {', '.join(map(brief, missing))}")
        return trace.run_on(given, np.random.default_rng(abs(seed)))


def trace_again(first: ImportedModel, arrays: Mapping[str, Array], dims: Mapping[str, int]) -> Traced:
    """Import a model again for other inputs. Raises InputError if a node that was translated is refused for them."""
    with Store() as store:
        trace = _Trace(first.model, first.initializers, dims, arrays, MemoryBudget(), store, None, first)
        return trace.run_on(arrays, np.random.default_rng(0))


class _Trace(Import):
    """An import that knows the model's inputs. It computes layers only when a value is needed."""

    def __init__(
        self,
        model: ModelProto,
        weights: Mapping[str, Array],
        dims: Mapping[str, int],
        arrays: Mapping[str, Array],
        budget: MemoryBudget,
        store: Store,
        backend: RunModel | None,
        earlier: ImportedModel | None = None,
    ) -> None:
        super().__init__(model, weights, dims, arrays, budget)
        self._store, self._backend, self._earlier = store, backend, earlier
        self._arrays: dict[str, Array] = {}  # the inputs, as far as they are given or drawn
        self._random = np.random.default_rng(0)
        self._traced: dict[str, Array] = {}
        self._control_flow: list[str] = []
        self._computed = self._added = 0  # how many layers have been computed, and how many nodes added

    def run_on(self, given: Mapping[str, Array], random: np.random.Generator) -> Traced:
        """Import the model. The inputs that are not `given` are drawn from `random`."""
        self._arrays, self._random = {name: in_webnn_type(array) for name, array in given.items()}, random
        for node in self.nodes:
            self._add_node(node)
        model = self.result(self.needed_layers([*self.outputs, *self._traced]), self.copies_of_sources())
        check_size(model)
        self._arrays = drawn_inputs(model, random, self._arrays)
        inputs = {name: self._arrays[name] for name in model.needed_inputs()}
        declared = {x.name: declared_shape(x, self._arrays.get(x.name)) for x in self.model.graph.input}
        symbolic = {name: shape for name, shape in declared.items() if any(isinstance(size, str) for size in shape)}
        model = replace(model, symbolic_shapes=symbolic, traced=self._traced, control_flow=self._control_flow)
        if self._computed:
            model = replace(model, traced_outputs={x: self._value(x) for x in self.outputs if x in self.scope})
        return Traced(model, inputs)

    def _value(self, name: str) -> Array:
        """Return the reference's array for a value, after computing the layers so far if that is needed."""
        value = self.scope[name]
        if value.data is not None:
            return in_webnn_type(value.data)
        if name in self._traced:
            return self._traced[name]
        if value in self.inputs:
            if name not in self._arrays:
                self._arrays[name] = drawn_input(value, self.graph(self.layers, {}), self.scope, self._random)
            return self._arrays[name]
        if name not in self._store:
            self._compute_layers()
        return self._store[name]

    def _compute_layers(self) -> None:
        layers = self.layers[self._computed :]
        check_graph(self.graph(layers, {}))
        self._computed = len(self.layers)
        for layer in layers:
            if not layer.refusal:
                try:
                    outputs = layer.compute(self._operand, node_evaluator("raise"))
                except IndexError as error:
                    raise InputError(f"the inputs do not suit the model: {error}") from None
                for name, array in outputs.items():
                    self._store[name] = array

    def _operand(self, name: str) -> Array:
        if deferred := self.emit.deferred.get(name):
            return deferred.compute()
        constant = self.emit.constants.get(name)
        return constant.tensor.data if constant else self._value(name)

    def _fixed(self, name: str) -> Array:
        """Return a value's array in ONNX's type, and record that the translation holds only for that array."""
        array = self._value(name)
        if self.scope[name].data is None:
            self._traced[name] = array
        return in_onnx_type(self.scope[name], array)

    def _add_node(self, node: NodeProto, is_inner: bool = False) -> None:
        """Add a node as constants or as layers. `is_inner` says that it comes from a branch or a loop's body."""
        self._added += 1
        check_limit(self._added, MAX_NODES, "the model runs at least {} nodes")
        if any(name not in self.scope for name in names_read(node)):
            self.layers.append(Layer(name_of(node), node, (), (), (), refusal="nothing could compute its inputs"))
            return
        operator = "" if domain_of(node) else node.op_type
        try:
            if operator == "Loop":
                self._add_iterations(node)
            elif operator == "If":
                self._add_if(node, is_inner)
            else:
                self._add_translated(node)
        except Refusal as refusal:
            self._add_untranslated(node, refusal)

    def _add_translated(self, node: NodeProto) -> None:
        """Translate a node, with the present value of each run-time input that WebNN needs as a constant."""
        settings: Scope = {}
        while True:
            try:
                results = self.translated(node, cast(Scope, ChainMap(settings, self.scope)))
                break
            except Refusal as refusal:
                cause = _root_cause(refusal)
                if not isinstance(cause, NeedsConstant) or cause.name not in node.input:
                    raise
                settings[cause.name] = self.emit.constant(self._fixed(cause.name))
        for name, value in results.items():
            if settings and value.data is not None and value.size:  # the engine must still compute it
                is_exact = node.op_type != "Range" or np.array_equal(value.data, np.rint(value.data))
                refuse_unless(is_exact, "ONNX does not say how its steps are rounded")
                results[name] = replace(value, name=self.emit.fresh_name(), data=None)
                self.emit.copy(value, results[name])
        self.define(node, results, tuple(settings))
        self._share_constants()

    def _share_constants(self) -> None:
        """Keep no second copy of the constants that an earlier import of the model has derived from its weights."""
        earlier = self._earlier.graph.weights if self._earlier else {}
        for name in {name for node in self.emit.nodes for _, name in node.operands()}:
            if not (value := self.emit.constants.get(name)) or name not in earlier:
                continue
            is_new = value.data is not earlier[name] and value.dtype == earlier[name].dtype
            if is_new and np.array_equal(value.tensor.data, earlier[name]):
                self.emit.constants[name] = shared = replace(value, data=earlier[name])
                if self.scope.get(name) is value:
                    self.scope[name] = shared

    def _add_untranslated(self, node: NodeProto, refusal: Refusal) -> None:
        """Add a node that WebNN cannot express as a layer, with outputs from wherever they can be had."""
        name, read = name_of(node), names_read(node)
        is_invalid = not isinstance(_root_cause(refusal), Refusal) and converter_of(node) is not None
        if self._earlier and is_invalid and not any(x.refusal and x.name == name for x in self._earlier.layers):
            raise InputError(f"node {brief(name)}: {refusal}")
        inputs = {each: in_onnx_type(self.scope[each], self._value(each)) for each in read}
        try:
            outputs = first_opinion(node, self.model, inputs)
        except NoOpinion as problem:
            if is_invalid:
                raise InputError(f"node {brief(name)} cannot run on these inputs: {refusal} ({problem})") from None
            outputs = self._from_backend(node, inputs) or self._invented(node)
        outputs = {each: array for each, array in outputs.items() if each in self.read}
        for each, array in outputs.items():
            self.scope[each] = Value(each, array.dtype, array.shape, None if array.size else array)
            self._traced[each] = in_webnn_type(array)
        self.layers.append(Layer(name, node, tuple(read), tuple(outputs), (), refusal=str(refusal)))

    def _from_backend(self, node: NodeProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return the outputs that the backend under test gives for a node, or none."""
        if not self._backend or not all(self.scope[name].has_webnn_type for name in inputs):
            return {}
        model, declared = model_of_node(node, self.model, inputs), self._declared_values()
        outputs = self._backend(model, {name: in_webnn_type(array) for name, array in inputs.items()}) or {}
        return {name: in_onnx_type(declared[name], x) if name in declared else x for name, x in outputs.items()}

    def _invented(self, node: NodeProto) -> dict[str, Array]:
        """Return random arrays for the outputs whose shapes are known, so that later layers can still be checked."""
        known = self._declared_values() | inferred_outputs(node, list(map(self.scope.get, node.input)), self.opsets)
        values = [known[name] for name in node.output if name in known]
        return {x.name: in_onnx_type(x, drawn_input(x, None, self.scope, self._random)) for x in values}

    def _declared_values(self) -> dict[str, Value]:
        """Return the values for which the file gives a type and a shape whose sizes are all known."""
        values = {}
        for info in (*self.model.graph.value_info, *self.model.graph.output):
            with contextlib.suppress(InputError, KeyError):
                shape = [self.dims[size] if isinstance(size, str) else size for size in declared_shape(info, None)]
                dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
                values[info.name] = Value(info.name, dtype, tuple(shape))
        return values

    def _add_if(self, node: NodeProto, is_inner: bool) -> None:
        """Add the nodes of the branch taken. An outermost If on a constant stays one layer if it can be translated."""
        if self.scope[node.input[0]].data is None:
            self._control_flow.append(name_of(node))
        elif not is_inner:
            with contextlib.suppress(Refusal):
                return self.define(node, self.translated(node, self.scope))
        branch = _subgraph(node, "then_branch" if self._fixed(node.input[0]).all() else "else_branch")
        own = {name for inner in branch.node for name in inner.output}
        names = {info.name: name for info, name in zip(branch.output, node.output) if name and info.name in own}
        return self._add_copies(node, self._add_subgraph(branch, names))

    def _add_subgraph(self, graph: GraphProto, names: Mapping[str, str], suffix: str = "") -> list[str]:
        """Add the nodes of a branch or of one iteration, and return the new names of its outputs."""
        copy = inlined(graph, names, self.emit.unique_name, suffix)
        self.scope |= {name: Value.of(name, data) for name, data in copy.constants.items()}
        self.read.update(copy.outputs, *map(names_read, copy.nodes))
        for node in copy.nodes:
            self._add_node(node, is_inner=True)
        return copy.outputs

    def _add_copies(self, node: NodeProto, results: Sequence[str]) -> None:
        """Define the outputs of an If or a Loop that do not yet have their own names as copies of `results`."""
        for name, result in zip(node.output, results):
            if name in self.read and name != result:
                self._add_node(helper.make_node("Identity", [result], [name]))

    def _add_iterations(self, node: NodeProto) -> None:
        """Add the nodes of each iteration of a Loop. Raises Refusal if it is too long, or reads more than tensors."""
        refuse_unless(all(self.scope[name].dtype != object for name in names_read(node)), "WebNN has no loops")
        body, (limit, condition, *carried) = _subgraph(node, "body"), [*node.input, ""][: max(2, len(node.input))]
        trips = int(self._fixed(limit).item()) if limit else None
        too_long = f"WebNN has no loops, and this one runs over {MAX_UNROLLED_NODES:,} nodes"
        refuse_unless(condition or (trips or 0) * len(body.node) <= MAX_UNROLLED_NODES, too_long)
        scanned: list[list[str]] = [[] for _ in body.output[1 + len(carried) :]]
        fixed_before, going = len(self._traced), condition or self._constant(np.array(True))
        with self._undone_if_refused():
            for i in count():
                if (trips is not None and i >= trips) or (condition and not self._fixed(going).all()):
                    break
                refuse_unless((i + 1) * max(1, len(body.node)) <= MAX_UNROLLED_NODES, too_long)
                arguments = [self._constant(np.array(i, np.int64)), going, *carried]
                going, *results = self._add_subgraph(body, dict(zip((x.name for x in body.input), arguments)), f"#{i}")
                refuse_unless(all(name in self.scope for name in (going, *results)), "its body cannot be computed")
                carried = results[: len(carried)]
                for names, name in zip(scanned, results[len(carried) :]):
                    names.append(name)
            refuse_unless(all(scanned), "WebNN has no empty tensors")
        if len(self._traced) > fixed_before or (limit and self.scope[limit].data is None):
            self._control_flow.append(name_of(node))
        self._add_copies(node, carried)
        for name, names in zip(node.output[len(carried) :], scanned):
            if name in self.read:
                self._add_stacked(name, names)

    def _add_stacked(self, output: str, names: Sequence[str]) -> None:
        """Define a Loop's output as the values of all its iterations, stacked along a new first axis."""
        rows = [self.emit.unique_name(f"{output} row") for _ in names]
        self.read.update(rows)
        for name, row in zip(names, rows):
            shape = self._constant(np.array([1, *self.scope[name].shape], np.int64))
            self._add_node(helper.make_node("Reshape", [name, shape], [row]))
        self._add_node(helper.make_node("Concat", rows, [output], axis=0))

    def _constant(self, data: Array) -> str:
        value = Value.of(self.emit.unique_name("flag" if data.dtype == BOOL else "count"), data)
        self.scope[value.name] = value
        return value.name

    @contextlib.contextmanager
    def _undone_if_refused(self) -> Iterator[None]:
        layers, traced, control_flow = len(self.layers), dict(self._traced), len(self._control_flow)
        try:
            yield
        except Refusal:
            del self.layers[layers:], self._control_flow[control_flow:]
            self._traced, self._computed = traced, min(self._computed, layers)
            raise


def _subgraph(node: NodeProto, name: str) -> GraphProto:
    graph: GraphProto | None = next((attribute.g for attribute in node.attribute if attribute.name == name), None)
    if graph is None:
        raise InputError(f"node {brief(name_of(node))} has no {name}")
    return graph


def _root_cause(error: BaseException) -> BaseException:
    while error.__cause__:
        error = error.__cause__
    return error

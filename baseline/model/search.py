"""The search for wrong layers: the whole model, then each layer alone, then the layers that an engine may fuse."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from ..core.data_types import Array
from ..failures.minimizing import minimize
from ..failures.verdict import Status, Symptom
from ..formats.onnx.importing import ImportedModel, Layer
from ..ops.traits import Kind
from ..support.errors import InputError
from .diagnosis import Diagnosis
from .distance import Arrays
from .engine import TOO_LARGE, Engine
from .inputs import varied_inputs
from .judging import Judge
from .noise import reference_outputs
from .outcome import Negligible, Outcome
from .random_probe import has_degenerate_floats
from .store import Store
from .subgraph import Subgraph
from .wiring import Layers, Wiring, is_product

Item = TypeVar("Item")

_MASK = -10_000  # the least negative number with which attention hides a score


class Progress(Protocol):
    """Wraps the items of one stage of the search, to show its progress."""

    def __call__(self, items: Sequence[Item], description: str, /) -> Iterable[Item]: ...


class Search:
    """One search of a model on a backend. `diagnosis` holds what is known so far, even after an interruption."""

    def __init__(
        self, model: ImportedModel, inputs: Mapping[str, Array], engine: Engine, store: Store, partial: bool = False
    ) -> None:
        """`partial` says that the backend does not claim WebNN, so that nothing it declines is `missing`."""
        self._model, self._wiring, self._inputs, self._values = model, Wiring(model), inputs, store
        self.judge, self.diagnosis = Judge(engine, partial), Diagnosis(model)
        self._tried: dict[tuple[Layer, ...], Outcome] = {}
        self._with_degenerate_inputs: set[Layer] = set()
        self._discarding: set[Layer] = set()
        for name, array in inputs.items():
            store[name] = array

    def run(self, progress: Progress = lambda items, _: items) -> Diagnosis:
        """Run every stage. Raises InputError if the inputs are out of range for the model."""
        diagnosis, whole = self.diagnosis, self._whole_model()
        for _ in progress([whole], "the whole model"):
            want = self._checked_reference(whole)
            diagnosis.whole = outcome = self.judge.whole(whole, want, self._second_run(whole))
        for layer in progress(self._wiring.order, "each layer alone"):
            self._judge_alone(layer)
        diagnosis.whole = self.judge.concluded(outcome, whole)
        if outcome.status is not Status.PASS:
            self._blame_amplified_errors(whole, want)
        boundaries = self._discarding | self._wiring.first_of(self._with_degenerate_inputs)
        for layers in progress(self._wiring.fusable_groups(boundaries), "layers together"):
            self._search_within(layers)
        if outcome.status is not Status.PASS:
            for layers in progress([self._wiring.order], "all the other layers together"):
                self._search_within(layers)
        diagnosis.is_complete = True
        return diagnosis

    def subgraph(self, layers: Layers) -> Subgraph:
        """Return some layers with the inputs that they got when the layers ran one by one."""
        inputs = {name: self._values[name] for name in self._model.inputs_of(layers)}
        return Subgraph(self._model, layers, inputs, self._wiring.outputs_of(layers))

    def _whole_model(self) -> Subgraph:
        values = (self._model.values[name] for name in self._model.graph.aliases.values())
        passed = {x.name: self._inputs[x.name] if x.data is None else x.tensor.data for x in values}
        return replace(self.subgraph(self._wiring.order), passed_through=passed)

    def _checked_reference(self, whole: Subgraph) -> Arrays:
        try:
            return reference_outputs(whole, out_of_bounds="raise")
        except IndexError as error:
            raise InputError(f"the inputs do not suit the model: {error}") from None

    def _second_run(self, whole: Subgraph) -> tuple[Subgraph, Arrays] | None:
        """Return the whole model on other inputs, with the reference's outputs. None if those inputs do not suit it."""
        second = whole.with_data(varied_inputs(self._model, self._inputs))
        try:
            return second, reference_outputs(second, out_of_bounds="raise")
        except IndexError:
            return None

    def _judge_alone(self, layer: Layer) -> None:
        subgraph = self.subgraph([layer])
        outcome, outputs = self.judge.alone(subgraph)
        for name in layer.outputs:
            self._values[name] = outputs[name]
        self.diagnosis.alone[layer] = outcome
        if outcome.status is not Status.PASS:
            self.diagnosis.blame([layer], outcome)
        if has_degenerate_floats(subgraph.inputs):
            self._with_degenerate_inputs.add(layer)
        if _discards_elements(subgraph):
            self._discarding.add(layer)

    def _blame_amplified_errors(self, whole: Subgraph, want: Arrays) -> None:
        """Blame the layers with tiny absolute errors after all, if those errors grow to spoil the model's output."""
        tails = [layer for layer, x in self.diagnosis.alone.items() if x.negligible is Negligible.FUNCTION_TAIL]
        if not tails or self.judge.is_within_noise(whole, want, {name: self._values[name] for name in want}):
            return
        for layer in tails:
            alone = self.diagnosis.alone[layer]
            outcome = replace(
                alone,
                status=Status.DIFFERS,
                message=f"{alone.message}, and later layers amplify that",
                cause="amplified error",
                symptom=Symptom.WRONG_VALUES,
                negligible=None,
            )
            self.diagnosis.alone[layer] = outcome
            self.diagnosis.blame([layer], outcome)

    def _search_within(self, group: Layers) -> None:
        """Blame the fewest layers that go wrong together, until the rest pass. Blamed layers are left out of a run."""
        while True:
            layers = [layer for layer in group if layer not in self.diagnosis.blamed]
            outcome = self._judge_together(layers)
            if outcome.status is Status.PASS or outcome.message == TOO_LARGE.message:
                return
            fewest = self._fewest(layers, outcome.symptom)
            self.diagnosis.blame(fewest, self._judge_together(fewest))

    def _fewest(self, layers: Layers, symptom: Symptom) -> Layers:
        return minimize(layers, lambda some: self._judge_together(some).symptom == symptom)

    def _judge_together(self, layers: Layers) -> Outcome:
        if len(layers) < 2:  # it has passed alone
            return Outcome(Status.PASS)
        if (key := tuple(layers)) not in self._tried:
            subgraph = self.subgraph(layers)
            self._tried[key] = self.judge.together(subgraph, {name: self._values[name] for name in subgraph.outputs})
        return self._tried[key]


def _discards_elements(subgraph: Subgraph) -> bool:
    """Return whether a layer masks or leaves out some of its input, and so can erase an error of earlier layers."""
    (layer,) = subgraph.layers
    if is_product(layer):
        return False
    if all(node.operator.traits.kind is Kind.MOVEMENT for node in layer.nodes):
        kept = sum(subgraph.model.values[name].size for name in subgraph.outputs)
        return kept < sum(array.size for array in subgraph.inputs.values())
    floats = [array for array in subgraph.data.values() if array.dtype.kind == "f"]
    if layer.op_type == "Mul":
        return any(not array.all() for array in floats)
    return layer.op_type == "Where" or (layer.op_type == "Add" and any((array <= _MASK).any() for array in floats))

"""The search: the whole model, then each layer alone, then the layers that an engine may fuse."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from ..core.data_types import Array
from ..failures.verdict import Status
from ..formats.onnx.importing import ImportedModel, Layer
from ..support.errors import InputError
from .diagnosis import Diagnosis
from .engine import TOO_LARGE, Engine
from .judging import Judge
from .narrowing import narrowed
from .noise import computed
from .outcome import Outcome
from .piece import Piece
from .store import Store
from .wiring import Layers, Wiring

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str, /) -> Iterable[Item]: ...


class Search:
    """`diagnosis` holds what is known so far, so an interrupted search still has a result."""

    def __init__(self, model: ImportedModel, inputs: Mapping[str, Array], engine: Engine, store: Store) -> None:
        self._model, self._wiring, self._values = model, Wiring(model), store
        self.judge, self.diagnosis = Judge(engine), Diagnosis(model)
        self._tried: dict[tuple[Layer, ...], Outcome] = {}
        for name, array in inputs.items():
            store[name] = array

    def run(self, progress: Progress = lambda items, _: items) -> Diagnosis:
        for layers in progress([self._wiring.order], "the whole model"):
            self.diagnosis.whole = self._whole(layers)
        for layer in progress(self._wiring.order, "each layer alone"):
            self._alone(layer)
        for stretch in progress(self._wiring.stretches(), "layers together"):
            self._search_within(stretch)
        if self.diagnosis.whole and self.diagnosis.whole.status is not Status.PASS:
            for layers in progress([self._wiring.order], "all the other layers together"):
                self._search_within(layers)
        self.diagnosis.is_complete = True
        return self.diagnosis

    def piece(self, layers: Layers) -> Piece:
        """On the values that the backend gave, layer by layer."""
        inputs = {name: self._values[name] for name in self._model.inputs_of(layers)}
        return Piece(self._model, layers, inputs, self._wiring.outputs_of(layers))

    def _whole(self, layers: Layers) -> Outcome:
        piece = self.piece(layers)
        try:
            want = computed(piece, out_of_bounds="raise")
        except IndexError as error:
            raise InputError(f"the inputs do not suit the model: {error}") from None
        return self.judge.whole(piece, want)

    def _alone(self, layer: Layer) -> None:
        outcome, outputs = self.judge.alone(self.piece([layer]))
        for name in layer.outputs:
            self._values[name] = outputs[name]
        self.diagnosis.alone[layer] = outcome
        if outcome.status is not Status.PASS:
            self.diagnosis.blame([layer], outcome)

    def _search_within(self, stretch: Layers) -> None:
        """Layers that are blamed already are cut out, and their right values are fed in."""
        while True:
            layers = [layer for layer in stretch if layer not in self.diagnosis.blamed]
            outcome = self._together(layers)
            if outcome.status is Status.PASS or outcome.message == TOO_LARGE:
                return
            fewest = self._fewest(layers, outcome.manner)
            self.diagnosis.blame(fewest, self._together(fewest))

    def _fewest(self, layers: Layers, manner: str) -> Layers:
        return narrowed(layers, lambda some: self._together(some).manner == manner)

    def _together(self, layers: Layers) -> Outcome:
        if len(layers) < 2:  # it has passed alone
            return Outcome(Status.PASS)
        if (key := tuple(layers)) not in self._tried:
            piece = self.piece(layers)
            self._tried[key] = self.judge.together(piece, {name: self._values[name] for name in piece.outputs})
        return self._tried[key]

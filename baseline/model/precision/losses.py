"""Finding where a conversion to float16 or to a quantized form lost a model's result. No engine takes part.

Each converted layer runs on the original's values, which gives its local error. Injecting that error alone into the
original gives its effect on the output.
"""

import contextlib
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...core.data_types import Array
from ...formats.onnx.importing import Layer
from ...support.errors import InputError
from ..reference import reference_outputs
from ..store import Store
from ..subgraph import Subgraph
from ..tracing import Traced
from ..wiring import Wiring, is_product
from .effects import AccurateRun, Effects, largest_effects, local_error, relative_size
from .matching import Matcher, Stored, layers_behind, stored_tensors
from .output_error import MASK, ErrorMeasure, OutputError
from .running import Pass, holds_floats, run_layer

_MAX_RUNS = 64
_FLOAT32_NOISE = 1e-6  # a smaller local error is not the conversion's
_MAX_KEPT = 12  # keeping more layers than this is no longer keeping a few
_STANDS_OUT = 0.2  # a layer's share of the squared error that is left without the larger ones
_GOOD_ENOUGH = 0.01


@dataclass(frozen=True, slots=True)
class Loss:
    """The error that one converted layer causes. Its casts, quantizations and weights count as part of it."""

    layer: Layer
    layers: Sequence[Layer]  # all the converted layers that are measured together
    original: Sequence[Layer]  # the original's layers that they stand for; none for the conversion of an input
    share: float  # of the squared output error
    effect: OutputError  # the output error if nothing else were converted
    local_error: float
    cause: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """A converted model's output error, its causes, and what keeping the worst layers unconverted would leave."""

    error: OutputError
    losses: list[Loss]
    keep: list[Layer]  # of the original; none if no few layers stand out
    error_if_kept: OutputError | None
    matched: int  # of the original's float tensors
    tensors: int


def compare_conversion(converted: Traced, original: Traced) -> Comparison:
    """Rank a converted model's layers by the output error that they cause. Raises InputError if no output matches."""
    with contextlib.ExitStack() as stack:
        base, *stores = (stack.enter_context(Store()) for _ in range(4))
        return _Conversion(converted, AccurateRun(*original, base), *stores).compare()


class _Conversion:
    """The state of one comparison. Matched tensors go by the original's names."""

    def __init__(self, converted: Traced, original: AccurateRun, results: Store, rounded: Store, errors: Store) -> None:
        model, self._inputs = converted
        self._model, self._original, self._order = model, original, Wiring(model).order
        self._results = results  # what each converted layer makes of the original's values
        self._rounded = rounded  # the original's values, as the converted model would store them
        self._errors = errors
        self._stored = stored_tensors(model, original.model)
        self._producers = {name: layer for layer in original.order for name in layer.outputs}
        self._held = {name for layer in original.order if not layer.nodes for name in layer.outputs}
        self._matched = self._match()
        self._names = {tensor: name for name, tensor in self._matched.items()}
        self._local: dict[str, float] = {}
        self._rounding: dict[str, float] = {}
        self._ends = self._matched_ends()
        self._measure = original.measure(self._ends)

    def compare(self) -> Comparison:
        """Measure the local errors, then their effects, then the model with the worst layers kept."""
        self._measure_local_errors()
        suspects = {name: size for name, size in self._local.items() if size > _FLOAT32_NOISE}
        effects = largest_effects(suspects, self._effect_of, _MAX_RUNS)
        error, kept = self._error_with(()), self._to_keep(effects)
        left = self._error_with(kept) if kept else None
        if left is None or not left.size < 0.9 * error.size:
            kept, left = [], None
        keep = {layer for name in kept for layer in self._original_layers(name)}
        model = self._original.model
        return Comparison(
            error,
            [self._loss(name, effects) for name in effects.leading()],
            [layer for layer in model.layers if layer in keep],
            left,
            matched=len(self._matched.keys() & self._producers.keys()),
            tensors=sum(holds_floats(model, name) for name in self._producers),
        )

    def _run_converted(self, visit: Callable[[Stored, Array], Array]) -> None:
        """Run the converted model. `visit` gets each tensor of real numbers, and returns the value to feed on."""
        run = Pass(self._model, self._order, self._inputs)
        for name in self._model.inputs_of(self._order):
            if name in self._stored:
                run.values[name] = visit(self._stored[name], run[name])
        for layer in run:
            inputs = run.inputs(layer)
            outputs = run_layer(self._model, layer, inputs) if layer.nodes else self._untranslated(layer, inputs)
            for name, array in outputs.items():
                run.values[name] = visit(self._stored[name], array) if name in self._stored else array

    def _untranslated(self, layer: Layer, inputs: dict[str, Array]) -> dict[str, Array]:
        """Return the outputs of a layer that WebNN cannot express: the original's, if that has the layer too."""
        own, theirs = self._model.values, self._original.model.values
        if all(name in self._held and theirs[name].shape == own[name].shape for name in layer.outputs):
            return {name: self._original.values[name].astype(self._model.traced[name].dtype) for name in layer.outputs}
        return reference_outputs(Subgraph(self._model, [layer], inputs, layer.outputs))

    def _match(self) -> dict[str, Stored]:
        """Run each converted layer on the original's values, and return the converted tensor for each matched one."""
        matcher = Matcher(self._original, self._model, self._stored)

        def visit(tensor: Stored, array: Array) -> Array:
            if (name := matcher.match(tensor, result := tensor.decode(array))) is None:
                return array
            right = self._original.values[name]
            fed_on = np.where(right <= MASK, array, tensor.encode(right))  # a converter may choose another mask
            self._results[name], self._rounded[name] = result, tensor.decode(fed_on)
            return fed_on

        self._run_converted(visit)
        return matcher.matched

    def _matched_ends(self) -> list[str]:
        """Return the outputs. One with no match, such as an ArgMax's, is replaced by what it is made from."""
        ends: dict[str, None] = {}
        for end in self._original.ends():
            sources = [end] if end in self._matched else self._original.model.inputs_of(self._original_layers(end))
            ends |= dict.fromkeys(name for name in sources if name in self._matched and name in self._producers)
        if not ends:
            raise InputError("none of its outputs has a counterpart of the same shape in the converted model")
        return list(ends)

    def _measure_local_errors(self) -> None:
        """Compare each converted layer with the original's on the same rounded inputs."""
        model, run = self._original.model, Pass(self._original.model, self._original.order, self._original.values)

        def record(name: str) -> None:
            right = self._original.values[name]
            self._errors[name] = error = local_error(run[name], self._results[name])
            self._local[name] = relative_size(error, right)
            run.values[name] = rounded = self._rounded[name]
            self._rounding[name] = relative_size(local_error(right, rounded), right)

        for name, tensor in self._matched.items():
            if name not in self._producers and tensor.conversions:  # an input that is cast or quantized
                record(name)
        for layer in run:
            run.values |= run_layer(model, layer, run.inputs(layer), widen=True)
            for name in (name for name in layer.outputs if name in self._matched):
                record(name)

    def _effect_of(self, names: Sequence[str]) -> OutputError:
        return self._measure(self._original.effect(self._errors, set(names), self._ends))

    def _original_layers(self, name: str) -> list[Layer]:
        return layers_behind(self._original.model, self._producers, name, self._matched)

    def _overflows(self, name: str) -> bool:
        """Return whether a layer gives a wrong NaN or infinity, other than -infinity for a mask."""
        return not np.isfinite(self._errors[name][self._original.values[name] > MASK]).all()

    def _is_badly_stored(self, name: str) -> bool:
        """Return whether merely storing a tensor in its converted type costs far more than it does for the others."""
        if self._rounding[name] > max(_GOOD_ENOUGH, 4 * statistics.median(self._rounding.values())):
            return True
        return ErrorMeasure({name: self._original.values[name]})({name: self._rounded[name]}).size > 0.5

    def _to_keep(self, effects: Effects[str]) -> list[str]:
        """Return the matched tensors whose layers are worth keeping unconverted."""
        ranked, count = list(effects.found), 0
        for i in range(min(len(ranked), _MAX_KEPT)):
            if effects.remaining(i + 1) ** 2 < (1 - _STANDS_OUT) * effects.remaining(i) ** 2:
                count = i + 1
            if effects.remaining(i + 1) <= max(_GOOD_ENOUGH, min(effects.remaining(0), 1) / 10):
                break
        kept = ranked[: count or 1]
        if any(map(self._overflows, kept)):  # there may be more of them than were singled out
            kept += [name for name, size in self._local.items() if size == 1 and self._overflows(name)]
        elif not count:
            return []
        # A converted reader would convert a kept tensor again, so the readers of a badly stored one are kept too.
        kept = list(dict.fromkeys(kept))
        for name in kept:
            if self._is_badly_stored(name):
                kept += [reader for reader in self._readers(name) if reader not in kept]
        return kept

    def _readers(self, name: str) -> list[str]:
        """Return the next matched tensors that are computed from this one."""
        reached, found = {name}, []
        for layer in self._original.order:
            if not reached.isdisjoint(layer.inputs):
                found += [output for output in layer.outputs if output in self._matched]
                reached.update(output for output in layer.outputs if output not in self._matched)
        return found

    def _error_with(self, kept: Collection[str]) -> OutputError:
        """Return the converted model's output error, if the original's layers compute the tensors in `kept`."""
        model = self._original.model
        layers = {name: self._original_layers(name) for name in kept}
        needed = {*self._ends, *(name for each in layers.values() for name in model.inputs_of(each))}
        known: dict[str, Array] = {}

        def visit(tensor: Stored, array: Array) -> Array:
            name = self._names.get(tensor)
            if name is not None and name in kept:
                run = Pass(model, (), self._original.values)
                run.values |= known
                for layer in layers[name]:
                    run.values |= run_layer(model, layer, run.inputs(layer), widen=True)
                known[name] = run[name]
                return np.where(run[name] <= MASK, array, tensor.encode(run[name]))
            if name is not None and name in needed:
                known[name] = tensor.decode(array)
            return array

        self._run_converted(visit)
        return self._measure(known)

    def _loss(self, name: str, effects: Effects[str]) -> Loss:
        tensor = self._matched[name]
        producers = {name: layer for layer in self._order for name in layer.outputs}
        known = {form for each in self._matched.values() for form in each.names}
        computing = layers_behind(self._model, producers, tensor.name, known)
        layers = [*computing, *tensor.conversions]
        original = self._original_layers(name)
        namesakes = (layer for layer in reversed(computing) if layer.name in {x.name for x in original})
        main = next(chain(filter(is_product, computing), namesakes, computing[-1:], layers))
        if self._overflows(name):
            cause = "it gives infinity or NaN"
        elif self._rounding[name] > 0.9 * self._local[name]:
            cause = f"its result is stored as {tensor.data_type}"
        else:
            cause = "its weights or its arithmetic"
        figures = effects.share(name), effects.found[name], self._local[name]
        return Loss(main, layers, original, *figures, cause)

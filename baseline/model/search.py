"""The search for wrong layers: the whole model, then each layer alone, then the layers that an engine may fuse."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import Protocol, TypeVar

from ..core.data_types import Array, is_float_array
from ..failures.minimizing import minimize
from ..failures.verdict import Status, Symptom
from ..formats.onnx.importing import ImportedModel, Layer
from ..ops.traits import Kind
from .diagnosis import Diagnosis
from .distance import Arrays
from .engine import TOO_LARGE, Engine, run_once
from .helpers import Helpers
from .judging import Judge
from .outcome import Blame, Negligible, Outcome, Probe
from .precision.faults import effects_of_faults
from .precision.ranges import Ranges
from .random_probe import has_degenerate_floats
from .reference import reference_outputs
from .second_run import second_runs, with_symbolic_shapes
from .store import Store
from .subgraph import Subgraph
from .threads import finished, has_result, in_background
from .tracing import Traced
from .whole import WholeResult, WholeRun, judge_whole, on_second_run
from .wiring import Layers, Wiring, is_product

Item = TypeVar("Item")

_MASK = -10_000  # the least negative number with which attention hides a score


class Progress(Protocol):
    """Wraps the items of one stage of the search, to show its progress."""

    def __call__(self, items: Sequence[Item], description: str, /) -> Iterable[Item]: ...


class Search:
    """One search of a model on a backend. `diagnosis` holds what is known so far, even after an interruption."""

    def __init__(
        self,
        model: ImportedModel,
        inputs: Mapping[str, Array],
        engine: Engine,
        store: Store,
        partial: bool = False,
        more_engines: Sequence[Engine] = (),
    ) -> None:
        """`partial` says that the backend does not claim WebNN, so that nothing it declines is `missing`.

        `more_engines` are further workers of the same backend. They run the whole model, the layers' test data and a
        share of the groups, while `engine` runs the layers on the model's own data.
        """
        self.engine, self._traced, self._model, self._values = engine, Traced(model, dict(inputs)), model, store
        self._wiring = Wiring(model)
        self.judge, self.diagnosis = Judge(engine, partial), Diagnosis(model, sent_webnn=not engine.reads_onnx())
        self._helpers = Helpers(self.judge, more_engines)
        self._unrecorded = deque[tuple[Layer, Future[Outcome]]]()  # layers that have run alone, in order
        self._tried: dict[tuple[Layer, ...], Outcome] = {}
        self._started: dict[tuple[Layer, ...], Future[Outcome]] = {}  # the groups that the helpers judge
        self._with_degenerate_inputs: set[Layer] = set()
        self._discarding: set[Layer] = set()
        for name, array in inputs.items():
            store[name] = array

    def run(self, progress: Progress = lambda items, _: items) -> Diagnosis:
        """Run every stage. Raises InputError if the inputs are out of range for the model."""
        diagnosis = self.diagnosis
        for _ in progress([self._model], "the whole model"):
            first, whole = self._start_whole()
        try:
            for layer in progress(self._wiring.order, "each layer alone"):
                self._judge_alone(layer)
                while self._unrecorded and self._unrecorded[0][1].done():
                    self._record(*self._unrecorded.popleft())
            for _ in progress([self._model], "the whole model, and test data"):
                result = whole.result()
                while self._unrecorded:
                    self._record(*self._unrecorded.popleft())
        finally:  # an interrupted search reports what is finished
            diagnosis.whole = whole.result().outcome if has_result(whole) else None
            for layer, pending in self._unrecorded:
                if has_result(pending):
                    self._record(layer, pending)
        outcome = diagnosis.ranges.settle(result.outcome, first.want, result.outputs, self._values)
        diagnosis.whole = self.judge.concluded(outcome, first.subgraph)
        is_wrong = _is_wrong(result.outcome) and outcome.status is not Status.PASS and not result.wrong_second
        if is_wrong and first.want and _is_wrong(outcome):
            self._blame_amplified_errors(first.subgraph, first.want)
        boundaries = self._discarding | self._wiring.first_of(self._with_degenerate_inputs)
        self._share_out(groups := self._wiring.fusable_groups(boundaries))
        for layers in progress(groups, "layers together"):
            self._search_within(layers, self._judge_together)
        if is_wrong:
            for layers in progress([self._wiring.order], "all the other layers together"):
                self._search_within(layers, self._judge_together)
        if result.wrong_second:
            self._search_second_run(result.wrong_second.subgraph, progress)
        for _ in progress(diagnosis.blames[:1], "the effect of each fault on the output"):
            diagnosis.effects = effects_of_faults(diagnosis.model, diagnosis.blames, self._values, self._rerun)
        diagnosis.is_complete = True
        return diagnosis

    def subgraph(self, layers: Layers) -> Subgraph:
        """Return some layers with the inputs that they got when the layers ran one by one."""
        inputs = {name: self._values[name] for name in self._model.inputs_of(layers)}
        return Subgraph(self._model, layers, inputs, self._wiring.outputs_of(layers))

    def shows_again(self, subgraph: Subgraph, fault: Outcome) -> bool:
        """Return whether a model that was made from blamed layers goes wrong as they did, on the data that it holds."""
        if fault.probe is Probe.SECOND_RUN:
            seconds = second_runs(Traced(subgraph.model, dict(subgraph.inputs)), self.engine.reads_onnx())
            outcomes: Iterable[Outcome] = (self.judge.twice(subgraph, second.subgraph) for second in seconds)
        else:
            outcomes = [self.judge.on_given_data(subgraph)]
        return any((outcome.status, outcome.symptom) == (fault.status, fault.symptom) for outcome in outcomes)

    def _rerun(self, blame: Blame) -> tuple[Arrays, Arrays]:
        """Return the reference's and the backend's outputs of blamed layers, on the model's own data."""
        subgraph = self.subgraph(blame.layers)
        return reference_outputs(subgraph), run_once(self.engine, subgraph).outputs

    def _start_whole(self) -> tuple[WholeRun, Future[WholeResult]]:
        """Run the reference on the whole model, and judge the backend on it, in the background if there is a helper.

        From now on, layers are sent with the sizes that differ in the second run as symbolic ones.
        """
        as_onnx = self.engine.reads_onnx()
        seconds = second_runs(self._traced, as_onnx)
        preferred = in_background(lambda: list(islice(seconds, 1)))
        first = WholeRun.of(self._traced, as_onnx)
        for second in preferred.result():
            self._model = with_symbolic_shapes(self._model, second.subgraph.model)
        runs = chain(preferred.result(), seconds)
        whole = self._helpers.submit(lambda judge: judge_whole(judge.trials, first, runs))
        return first, whole

    def _share_out(self, groups: Sequence[Layers]) -> None:
        """Start the helpers on their share of the groups."""
        keys = [key for key in dict.fromkeys(tuple(self._suspects(group)) for group in groups) if len(key) > 1]
        for i, layers in enumerate(keys):
            if i % (self._helpers.count + 1):
                self._started[layers] = self._helpers.submit(partial(self._together, layers))

    def _search_second_run(self, whole: Subgraph, progress: Progress) -> None:
        """Blame the layers that go wrong on the second run's data, after a run on the first's."""
        model = with_symbolic_shapes(self._traced.model, whole.model)
        twins = {layer.outputs: layer for layer in whole.layers if not layer.refusal}
        shared = [x for x in self._wiring.order if x.outputs in twins and x.inputs == twins[x.outputs].inputs]
        with Store() as values:
            for name, array in whole.inputs.items():
                values[name] = array

            def second_of(layers: Layers, outputs: Sequence[str]) -> Subgraph:
                inputs = {name: values[name] for name in whole.model.inputs_of(layers)}
                return Subgraph(whole.model, layers, inputs, outputs)

            @cache
            def twice(layers: tuple[Layer, ...]) -> Outcome:
                first = replace(self.subgraph(layers), model=model)
                second = second_of([twins[layer.outputs] for layer in layers], first.outputs)
                if first.inputs.keys() != second.inputs.keys():  # a tensor is empty in one of the runs
                    return Outcome(Status.PASS)
                outcome = self.judge.twice(first, second)
                message = f"{on_second_run(first, second)}: {outcome.message}"
                return replace(outcome, message=message, probe=Probe.SECOND_RUN)

            ranges = Ranges(whole.model)
            for subgraph in (second_of([layer], layer.outputs) for layer in whole.layers):
                for name, array in ranges.observe(subgraph, reference_outputs(subgraph)).items():
                    values[name] = array
            self.diagnosis.whole = self.diagnosis.whole and ranges.excuse_second_run(self.diagnosis.whole)
            for layer in progress(shared, "each layer, run twice"):
                if layer not in self.diagnosis.blamed and _is_wrong(outcome := twice((layer,))):
                    self.diagnosis.blame([layer], outcome)
            shared = [layer for layer in shared if twins[layer.outputs] not in ranges.affected]
            self._search_within(shared, lambda layers: twice(tuple(layers)))

    def _judge_alone(self, layer: Layer) -> None:
        subgraph = self.subgraph([layer])
        outcome, outputs = self.judge.alone(subgraph)
        outputs = self.diagnosis.ranges.observe(subgraph, outputs)
        for name in layer.outputs:
            # Later layers have been translated for the traced values, such as shapes, so those are fed on.
            self._values[name] = self._model.traced.get(name, outputs[name])
        if self.judge.needs_test_data(layer):
            # The task reads the inputs again, so that a long queue holds none in memory.
            pending = self._helpers.submit(lambda judge: judge.on_test_data(self.subgraph([layer]), outcome))
        else:
            pending = finished(outcome)
        self._unrecorded.append((layer, pending))
        if layer.refusal:
            return
        if has_degenerate_floats(subgraph.inputs):
            self._with_degenerate_inputs.add(layer)
        if _discards_elements(subgraph):
            self._discarding.add(layer)

    def _record(self, layer: Layer, pending: Future[Outcome]) -> None:
        """Wait for the outcome of a layer alone, and add it to the diagnosis."""
        self.diagnosis.alone[layer] = outcome = self.diagnosis.ranges.excuse_layer(layer, pending.result())
        if _is_wrong(outcome):
            self.diagnosis.blame([layer], outcome)

    def _blame_amplified_errors(self, whole: Subgraph, want: Arrays) -> None:
        """Blame the layers with tiny absolute errors after all, if those errors grow to spoil the model's output."""
        tails = [layer for layer, x in self.diagnosis.alone.items() if x.negligible is Negligible.FUNCTION_TAIL]
        if any(blame.outcome.probe for blame in self.diagnosis.blames):  # such a layer's errors were fed on too
            return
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

    def _suspects(self, group: Layers) -> Layers:
        """Return the layers of a group that are to be run together.

        Blamed layers are left out. So are those whose outputs had to be traced: on other data, they could give a shape
        for which their readers have not been translated. And so are those whose values overflow.
        """
        diagnosis = self.diagnosis
        group = [layer for layer in group if layer not in diagnosis.blamed and layer not in diagnosis.ranges.affected]
        group = [layer for layer in group if layer.nodes and self._model.traced.keys().isdisjoint(layer.outputs)]
        return [layer for layer in group if diagnosis.alone[layer].status is not Status.UNCHECKED]

    def _search_within(self, group: Layers, judge: Callable[[Layers], Outcome]) -> None:
        """Blame the fewest layers that go wrong together, until the rest pass."""
        while len(layers := self._suspects(group)) > 1:
            outcome = judge(layers)
            if not _is_wrong(outcome) or outcome.message == TOO_LARGE.message:
                return
            fewest = _fewest(layers, outcome.symptom, judge)
            self.diagnosis.blame(fewest, judge(fewest))

    def _judge_together(self, layers: Layers) -> Outcome:
        if len(layers) < 2:  # it has passed alone
            return Outcome(Status.PASS)
        if (key := tuple(layers)) not in self._tried:
            self._tried[key] = self._started[key].result() if key in self._started else self._together(key, self.judge)
        return self._tried[key]

    def _together(self, layers: Layers, judge: Judge) -> Outcome:
        subgraph = self.subgraph(layers)
        return judge.together(subgraph, {name: self._values[name] for name in subgraph.outputs})


def _is_wrong(outcome: Outcome) -> bool:
    return outcome.status not in (Status.PASS, Status.UNCHECKED)


def _fewest(layers: Layers, symptom: Symptom, judge: Callable[[Layers], Outcome]) -> Layers:
    return minimize(layers, lambda some: judge(some).symptom == symptom)


def _discards_elements(subgraph: Subgraph) -> bool:
    """Return whether a layer masks or leaves out some of its input, and so can erase an error of earlier layers."""
    (layer,) = subgraph.layers
    if is_product(layer):
        return False
    if all(node.operator.traits.kind is Kind.MOVEMENT for node in layer.nodes):
        kept = sum(subgraph.model.values[name].size for name in subgraph.outputs)
        return kept < sum(array.size for array in subgraph.inputs.values())
    floats = [array for array in subgraph.data.values() if is_float_array(array)]
    if layer.op_type == "Mul":
        return any(not array.all() for array in floats)
    return layer.op_type == "Where" or (layer.op_type == "Add" and any((array <= _MASK).any() for array in floats))

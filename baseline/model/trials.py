"""Running a subgraph on one backend, and comparing what comes back in the way that suits that backend."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from ..accuracy.arithmetics import ARITHMETICS
from ..accuracy.profile import PERMITTED, PRECISIONS
from ..backends.protocol import Reply
from ..failures.verdict import Status
from ..formats.onnx.importing import Layer
from ..support.chunks import bytes_of
from .bounds import Bounds, bounds_of
from .comparing import compare_by_bounds, compare_by_noise, reply_problem
from .distance import Arrays
from .engine import Engine, run_each
from .node_allowance import weight_only_products
from .noise import NOISE_LIMIT
from .outcome import Outcome
from .subgraph import Subgraph
from .threads import in_background


class Trials:
    """Runs subgraphs on an engine. `partial` says that it does not claim WebNN, so that nothing is `missing`."""

    def __init__(self, engine: Engine, partial: bool) -> None:
        self.engine, self.partial = engine, partial
        self._arithmetic = ""  # the one that the engine names, as of its latest outputs
        self._last_bounds: tuple[list[object], list[Bounds]] = [], []

    @property
    def as_onnx(self) -> bool:
        """Whether the engine is sent the user's own nodes, and not their translation."""
        return self.engine.reads_onnx()

    def run(self, *runs: Subgraph) -> Sequence[Reply]:
        """Build a subgraph once, and return the reply for each run, up to the first that gives no outputs."""
        replies = run_each(self.engine, runs)
        if replies[0].outputs:
            self._arithmetic = replies[0].arithmetic
        return replies

    def run_and_bound(self, subgraph: Subgraph) -> tuple[Reply, Bounds]:
        """Return the backend's reply and the error bounds, which are computed while the backend works."""
        pending = in_background(lambda: self.run(subgraph))
        bounds = self.bounds(subgraph)
        return pending.result()[0], bounds

    def problem(self, subgraph: Subgraph, reply: Reply) -> Outcome | None:
        """Return what is wrong with a reply other than its values, if anything."""
        return reply_problem(subgraph, reply, must_support=not (self.partial or self.as_onnx))

    def outputs(self, subgraph: Subgraph) -> Arrays | None:
        """Return the backend's outputs on test data. An error there is no fault, since the data may not suit it."""
        (reply,) = self.run(subgraph)
        return None if self.problem(subgraph, reply) else reply.outputs

    def bounds(self, subgraph: Subgraph) -> Bounds:
        """Return the expected outputs with their usual error bounds."""
        return bounds_of(subgraph, self.as_onnx)

    def remembered_bounds(self, runs: Sequence[Subgraph]) -> list[Bounds]:
        """Return the bounds of some runs of one layer. Those of the last call are reused if only names differ."""
        if (key := list(map(_content, runs))) != self._last_bounds[0]:
            self._last_bounds = key, list(map(self.bounds, runs))
        return [replace(x, expected=dict(zip(runs[0].outputs, x.expected.values()))) for x in self._last_bounds[1]]

    def by_bounds(self, subgraph: Subgraph, got: Arrays, bounds: Bounds | None = None) -> Outcome:
        """Compare with error bounds. An error that a coarser but accepted way of computing explains only `differs`."""
        outcome = compare_by_bounds(subgraph, bounds or self.bounds(subgraph), got)
        if outcome.status is not Status.FAIL:
            return outcome
        profile, reasons = PERMITTED, list[tuple[set[Layer], str, str]]()
        if named := ARITHMETICS.get(self._arithmetic):
            profile = named.profile
            reasons.append((set(), f"; {named.reason}", self._arithmetic))
        if products := weight_only_products(subgraph.model, subgraph.layers):
            reasons.append((products, "\nThat is within the error of rounding the activations to 8 bits.", ""))
        for rounding, reason, arithmetic in reasons:
            looser = compare_by_bounds(subgraph, bounds_of(subgraph, self.as_onnx, rounding, profile=profile), got)
            if looser.status is Status.PASS:
                return replace(outcome, status=Status.DIFFERS, message=outcome.message + reason, arithmetic=arithmetic)
        return outcome

    def by_noise(
        self, outcome: Outcome, subgraph: Subgraph, want: Arrays, got: Arrays, always_measure: bool = False
    ) -> Outcome:
        """Turn a passing outcome into `differs` if the error is far above the noise of the engine's arithmetic."""
        limit = self.noise_limit(subgraph)
        return compare_by_noise(outcome, subgraph, want, got, self.as_onnx, limit=limit, always_measure=always_measure)

    def noise_limit(self, subgraph: Subgraph) -> float:
        """Return the multiple of the rounding noise that is accepted. It is larger for a coarser named arithmetic."""
        if not (named := ARITHMETICS.get(self._arithmetic)):
            return NOISE_LIMIT
        values = (subgraph.model.values[name] for layer in subgraph.layers for name in (*layer.inputs, *layer.outputs))
        types = {
            value.data_type for value in values if value.is_float and value.dtype.itemsize > 1
        } & PRECISIONS.keys() or {"float32"}
        own = PRECISIONS[max(types, key=lambda name: PRECISIONS[name].epsilon)].epsilon * PERMITTED.rounding
        used = map(named.profile.arithmetic, types)
        return NOISE_LIMIT * max(1, *(max(x.stored.epsilon, x.operand.epsilon) * x.rounding / own for x in used))


def _content(subgraph: Subgraph) -> object:
    """Return all that decides the result of a lone layer: its operator, attributes and data, but not its names."""
    node = subgraph.layers[0].proto
    digests = {name: (x.dtype, x.shape, sha256(bytes_of(x)).digest()) for name, x in subgraph.data.items()}
    outputs = tuple(list(node.output).index(name) for name in subgraph.outputs)
    attributes = (attribute.SerializeToString() for attribute in node.attribute)
    return node.domain, node.op_type, *attributes, *map(digests.get, node.input), outputs

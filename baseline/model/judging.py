"""From a backend's reply for a piece to a status: `fail` beyond a proven bound, `differs` far above noise."""

import math
from dataclasses import replace

from ..accuracy.allowance import EXACT, Expected
from ..accuracy.compare import Assessment, assess, compare
from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import is_float
from ..failures.verdict import Status, judge
from ..fixtures.case import Case, Level, level_of
from ..formats.onnx.importing import Layer
from ..graph.disputes import disputed_point
from .engine import TOO_LARGE, Engine, ask
from .noise import FAR_ABOVE, Arrays, computed, distance, over_noise, over_one_rounding, relative_error
from .outcome import Outcome, Spread
from .piece import Piece
from .proof import prove
from .sharp import halves, hides_terms, sharpened
from .wiring import is_product

_WELL_JUDGED = 0.99
_MAX_HALVINGS = 12
_MAX_PRODUCTS_IN_A_PROOF = 3  # through more, a worst-case bound admits anything


class Judge:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._blunt: set[Layer] = set()  # on the model's own data, a fault of these could go unseen

    def alone(self, piece: Piece) -> tuple[Outcome, Arrays]:
        """One layer, and the values to go on with: the backend's if they are right, and otherwise the reference's."""
        reply = ask(self._engine, piece)
        if trouble := self._trouble(piece, reply):
            return trouble, computed(piece)
        outcome, want = self._by_bounds(piece, reply.outputs)
        if all(is_float(piece.graph.tensors[name].data_type) for name in want):  # an argMax may take any side of a tie
            outcome = _by_noise(outcome, piece, want, reply.outputs)
        if outcome.judged < _WELL_JUDGED or hides_terms(piece):
            self._blunt.update(piece.layers)
        outcome = self._sharper(piece, outcome)
        return outcome, reply.outputs if outcome.status is Status.PASS else want

    def together(self, piece: Piece, unfused: Arrays) -> Outcome:
        """Several layers. `unfused` is what they gave one by one, and agreeing with that saves the reference a run."""
        reply = ask(self._engine, piece)
        if trouble := self._trouble(piece, reply):
            return trouble
        outcome = Outcome(Status.PASS)
        if _may_be_wrong(unfused, reply.outputs):
            outcome = self._compared(piece, reply.outputs)
        return self._sharper(piece, outcome)

    def whole(self, piece: Piece, want: Arrays) -> Outcome:
        """The model as it is used, by noise alone."""
        reply = ask(self._engine, piece)
        if trouble := self._trouble(piece, reply):
            return trouble
        outcome = Outcome(Status.PASS, error=relative_error(want, reply.outputs))
        return _with_noise(outcome, over_noise(piece, want, reply.outputs), want, reply.outputs)

    def on_own_data(self, piece: Piece) -> Outcome:
        reply = ask(self._engine, piece)
        return self._trouble(piece, reply) or self._compared(piece, reply.outputs)

    def witness(self, piece: Piece, outcome: Outcome) -> Piece:
        """The piece with the data on which it had this outcome."""
        return self._with_sharp_data(piece, outcome)[1] if outcome.on_sharp_data else piece

    def _compared(self, piece: Piece, got: Arrays) -> Outcome:
        if sum(map(is_product, piece.layers)) <= _MAX_PRODUCTS_IN_A_PROOF:
            outcome, want = self._by_bounds(piece, got)
        else:
            want = computed(piece)
            outcome = Outcome(Status.PASS, error=relative_error(want, got))
        return _by_noise(outcome, piece, want, got)

    def _trouble(self, piece: Piece, reply: Reply) -> Outcome | None:
        """Anything but outputs of the right type and shape."""
        if reply.kind is not ReplyKind.OUTPUTS:
            is_excused = self._engine.reads_onnx() or reply.message == TOO_LARGE  # it was sent no WebNN graph
            level = Level.OPTIONAL if is_excused else level_of(piece.graph)
            verdict = judge(Case("", piece.graph, {}, level=level), reply)
            return Outcome(verdict.status, verdict.message, verdict.cause)
        for name in piece.outputs:
            if name not in reply.outputs:
                return Outcome(Status.FAIL, f"output {name!r} is missing from the reply", "output missing")
            got, tensor = reply.outputs[name], piece.graph.tensors[name]
            if (got.dtype.name, got.shape) != (tensor.data_type, tensor.shape):
                expected = f"{tensor.data_type} {list(tensor.shape)}"
                message = f"{name}: expected {expected}, got {got.dtype} {list(got.shape)}"
                return Outcome(Status.FAIL, message, "wrong type or shape")
        return None

    def _by_bounds(self, piece: Piece, got: Arrays) -> tuple[Outcome, Arrays]:
        proof = prove(piece, self._engine.reads_onnx())
        want = {name: expected.values for name, expected in proof.expected.items()}
        assessed = {name: assess(name, x, got[name], proof.tolerance) for name, x in proof.expected.items()}
        outcome = Outcome(
            Status.PASS,
            error=relative_error(want, got),
            used=max(map(_share_used, assessed.values())),
            judged=sum(each.judged for each in assessed.values()) / sum(array.size for array in want.values()),
        )
        for name, each in assessed.items():
            if mismatch := each.mismatch:
                disputed = disputed_point(piece.graph)
                status, prefix = (Status.DIFFERS, f"{disputed}: ") if disputed else (Status.FAIL, "")
                wrong = replace(outcome, status=status, message=prefix + mismatch.message, cause=mismatch.cause)
                return replace(wrong, spread=Spread.of(name, want[name], got[name])), want
        return outcome, want

    def _sharper(self, piece: Piece, outcome: Outcome) -> Outcome:
        is_blunt = outcome.status is Status.PASS and not self._blunt.isdisjoint(piece.layers)
        return self._with_sharp_data(piece, outcome)[0] if is_blunt or outcome.status is Status.DIFFERS else outcome

    def _with_sharp_data(self, own: Piece, outcome: Outcome) -> tuple[Outcome, Piece]:
        """Other data can prove a fault, or judge more elements. It never makes a piece `differ`."""
        piece = sharpened(own)
        if piece is None or (got := self._outputs(piece)) is None:
            return outcome, own
        want = computed(piece)
        if all(compare(name, Expected(array), got[name], EXACT) is None for name, array in want.items()):
            return replace(outcome, judged=1.0) if _are_whole(want) else outcome, own
        sharp = self._by_bounds(piece, got)[0]
        outcome = replace(outcome, judged=max(outcome.judged, sharp.judged))
        for halving in range(_MAX_HALVINGS):
            if sharp.status is not Status.PASS or not _is_off_by_a_term(want, got):
                break
            for half in halves(piece, halving):
                piece, want, got = half, computed(half), self._outputs(half)
                if got is None:
                    return outcome, own
                if _is_off_by_a_term(want, got):
                    break
            sharp = self._by_bounds(piece, got)[0]
        if sharp.status is not Status.FAIL:
            return outcome, own
        message = f"on sparse whole numbers, {sharp.message}"
        error = sharp.error if outcome.error is None else outcome.error
        return replace(sharp, message=message, error=error, judged=outcome.judged, on_sharp_data=True), piece

    def _outputs(self, piece: Piece) -> Arrays | None:
        reply = ask(self._engine, piece)
        return None if self._trouble(piece, reply) else reply.outputs


def _by_noise(outcome: Outcome, piece: Piece, want: Arrays, got: Arrays) -> Outcome:
    if outcome.status is not Status.PASS or over_one_rounding(want, got) <= FAR_ABOVE:
        return outcome
    return _with_noise(outcome, over_noise(piece, want, got), want, got)


def _with_noise(outcome: Outcome, noise: float, want: Arrays, got: Arrays) -> Outcome:
    if noise <= FAR_ABOVE:
        return replace(outcome, noise=noise)
    name = max(want, key=lambda name: relative_error({name: want[name]}, got))
    size = f"the error is {noise:,.0f} times rounding noise" if noise < math.inf else "it holds a NaN or an infinity"
    return replace(
        outcome,
        status=Status.DIFFERS,
        message=f"{name}: {size}, though no bound proves it wrong",
        cause="far above rounding noise",
        noise=noise,
        spread=Spread.of(name, want[name], got[name]),
    )


def _share_used(assessment: Assessment) -> float:
    worst = assessment.worst
    share = 0.0 if worst is None else worst.error / worst.allowed if worst.allowed else math.inf
    return math.inf if assessment.mismatch and share <= 1 else share  # a wrong NaN or infinity


def _may_be_wrong(unfused: Arrays, got: Arrays) -> bool:
    """Integers are looked at from the second step, which is where their bounds begin."""
    return over_one_rounding(unfused, got) > FAR_ABOVE or any(
        not is_float(array.dtype.name) and distance(array, got[name]).peak > 1 for name, array in unfused.items()
    )


def _are_whole(arrays: Arrays) -> bool:
    return all((array == array.round()).all() for array in arrays.values())


def _is_off_by_a_term(want: Arrays, got: Arrays) -> bool:
    return over_one_rounding(want, got) > FAR_ABOVE and any(distance(x, got[n]).peak > 0.5 for n, x in want.items())

"""Recurrent layers and their cells."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array
from ....ops import OPERATORS
from ..dealing import deal, dealt, in_turn
from ..net import Net
from .kernel import Kernel

_SHORT = 8  # terms, which need no dealing
_INPUT_TERMS = {"float32": (64, 1 / 16), "float16": (4, 3 / 8)}  # in a gate with more: how many, and their least weight
_STATE_TERMS = 2


def _recurrence(operator: str, net: Net, batch: int, features: int, hidden: int, steps: int = 0) -> None:
    """A short state's weights are small, so that errors die away from step to step. The bias keeps it off zero.

    A long sum's terms move a gate visibly and do not saturate it. A unit's gates share their places and signs, so that
    a lost term's effects add up.
    """
    record, leading = OPERATORS[operator], (1,) * bool(steps)
    gates = len(record.parameters["layout"].default)
    terms, size = _INPUT_TERMS[net.data_type] if features > _SHORT else (_SHORT, 1 / 8)
    for_rows, for_units = deal(net.random, batch, hidden, features, 1, terms)
    of_state = dealt(net.random, hidden, hidden, _STATE_TERMS)

    def factors(shape: tuple[int, ...], used: Array, size: float) -> Array:
        return np.asarray(net.random.signs(shape[-2:]) * used * net.random.magnitudes(shape) * np.float32(size))

    def weights(hint: str, used: Array, size: float) -> str:
        return net.constant(hint, factors((gates, *used.shape), used, size).reshape(*leading, gates * hidden, -1))

    net.call(
        operator,
        input=net.input(factors((*(steps,) * bool(steps), batch, features), in_turn(for_rows, batch), 1 / 2)),
        weight=weights("weight", in_turn(for_units[..., 0], hidden), size),
        recurrentWeight=weights("recurrentWeight", of_state, 1 / 8 if hidden > _SHORT else 1 / 32),
        bias=net.constant("bias", net.distinct((*leading, gates * hidden)) / 8 + 0.5),
        hiddenSize=hidden,
        **{
            state: net.input(net.random.magnitudes((*leading, batch, hidden)), hint=state)
            for state in record.traits.states
        },
        **({"steps": steps, "returnSequence": True} if steps else {}),
    )


def kernels() -> Iterator[Kernel]:
    """The weights grow as the square of `hidden`, and engines unroll `steps`."""
    limits = dict.fromkeys(("hidden", "steps"), 2085)
    for operator in ("gru", "gruCell", "lstm", "lstmCell"):
        steps = {"steps": 2} if OPERATORS[operator].traits.sequential_steps else {}
        sizes = {"batch": 2, "features": 3, "hidden": 2, **steps}
        yield Kernel(operator, partial(_recurrence, operator), sizes, limits=limits)

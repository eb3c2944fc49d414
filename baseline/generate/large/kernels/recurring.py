"""Recurrent layers and their cells."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....ops import OPERATORS
from ..dealing import deal, in_turn
from ..net import Net
from .kernel import Kernel

_TERMS = 8  # in a gate, from the input and from the state alike


def _recurrence(operator: str, net: Net, batch: int, features: int, hidden: int, steps: int = 0) -> None:
    """The state's weights are small, so that errors die away from step to step. The bias keeps it off zero."""
    record, leading = OPERATORS[operator], (1,) * bool(steps)
    rows = len(record.parameters["layout"].default) * hidden
    net.sums_densely(features + hidden)

    def weights(hint: str, count: int, size: float) -> str:
        used = in_turn(deal(net.random, 1, rows, count, 1, _TERMS)[1][..., 0], rows)
        values = net.random.signs(used.shape) * used * net.random.magnitudes(used.shape) * np.float32(size)
        return net.constant(hint, values.reshape(*leading, rows, count))

    net.call(
        operator,
        input=net.input(net.distinct((*(steps,) * bool(steps), batch, features)) / 4),
        weight=weights("weight", features, 1 / 8),
        recurrentWeight=weights("recurrentWeight", hidden, 1 / 32),
        bias=net.constant("bias", net.distinct((*leading, rows)) / 8 + 0.5),
        hiddenSize=hidden,
        **{
            state: net.input(net.random.magnitudes((*leading, batch, hidden)), hint=state)
            for state in record.traits.states
        },
        **({"steps": steps, "returnSequence": True} if steps else {}),
    )


def kernels() -> Iterator[Kernel]:
    """The weights grow as the square of `hidden`, and engines unroll `steps`."""
    limits = {"hidden": 1 << 9, "steps": 1 << 9}
    for operator in ("gru", "gruCell", "lstm", "lstmCell"):
        steps = {"steps": 2} if OPERATORS[operator].traits.sequential_steps else {}
        sizes = {"batch": 2, "features": 3, "hidden": 2, **steps}
        yield Kernel(operator, partial(_recurrence, operator), sizes, limits=limits)

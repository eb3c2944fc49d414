"""GRU, LSTM and their cells with given sizes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array
from ....ops import OPERATORS
from ...sparse import cycled, product_masks, sparse_mask
from ..net import Net
from .sized_call import SizedCall

_SHORT = 8  # a sum of up to this many terms stays dense
# For a longer sum: the number of non-zero terms, and their least weight.
_INPUT_TERMS = {"float32": (64, 1 / 16), "float16": (4, 3 / 8), "bfloat16": (1, 1)}
_STATE_TERMS = 2


def _recurrence(operator: str, net: Net, batch: int, features: int, hidden: int, steps: int = 0) -> None:
    """Add a GRU or LSTM on sparse data, in which each term changes a gate visibly and no gate saturates.

    All gates of a unit have the same sparsity and signs, so the effects of a lost term add up. A short state has small
    weights, so that errors shrink from step to step, and the bias keeps it away from zero.
    """
    record, leading = OPERATORS[operator], (1,) if steps else ()
    gates = len(record.parameters["layout"].default)
    terms, size = _INPUT_TERMS[net.data_type] if features > _SHORT else (_SHORT, 1 / 8)
    for_rows, for_units = product_masks(net.stream, batch, hidden, features, 1, terms)
    of_state = sparse_mask(net.stream, hidden, hidden, _STATE_TERMS)

    def factors(shape: tuple[int, ...], used: Array, size: float) -> Array:
        return np.asarray(net.stream.signs(shape[-2:]) * used * net.stream.magnitudes(shape) * np.float32(size))

    def weights(hint: str, used: Array, size: float) -> str:
        return net.constant(hint, factors((gates, *used.shape), used, size).reshape(*leading, gates * hidden, -1))

    net.call(
        operator,
        input=net.input(factors((*([steps] if steps else []), batch, features), cycled(for_rows, batch), 1 / 2)),
        weight=weights("weight", cycled(for_units[..., 0], hidden), size),
        recurrentWeight=weights("recurrentWeight", of_state, 1 / 8 if hidden > _SHORT else 1 / 32),
        bias=net.constant("bias", net.distinct((*leading, gates * hidden)) / 8 + 0.5),
        hiddenSize=hidden,
        **{
            state: net.input(net.stream.magnitudes((*leading, batch, hidden)), hint=state)
            for state in record.traits.states
        },
        **({"steps": steps, "returnSequence": True} if steps else {}),
    )


def sized_calls() -> Iterator[SizedCall]:
    """Yield the recurrent calls.

    `hidden` is limited because the weights grow as its square, and `steps` because engines unroll them.
    """
    limits = dict.fromkeys(("hidden", "steps"), 2085)
    for operator in ("gru", "gruCell", "lstm", "lstmCell"):
        steps = {"steps": 2} if OPERATORS[operator].traits.sequential_steps else {}
        sizes = {"batch": 2, "features": 3, "hidden": 2, **steps}
        yield SizedCall(operator, partial(_recurrence, operator), sizes, limits=limits)

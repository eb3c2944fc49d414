"""Choosing the operand that a random graph goes on from."""

import math
from collections.abc import Callable, Sequence

from ..generate.shapes import factorization
from ..generate.sketch import Sketch


def recent(sketch: Sketch, fits: Callable[[str], bool]) -> str | None:
    """Mostly the newest operand that fits, which makes a chain; otherwise an older one, which makes a branch."""
    names = [name for node in sketch.nodes for name in (next(node.operands())[1], *node.outputs) if fits(name)]
    if not names:
        return None
    return names[-1] if sketch.random.random() < 0.7 else sketch.random.choice(names)


def operand_for(sketch: Sketch, data_types: Sequence[str], ranks: range) -> str | None:
    """An existing operand, reshaped if none has a rank that suits."""
    tensors = sketch.tensors
    given = recent(sketch, lambda name: tensors[name].data_type in data_types and tensors[name].rank in ranks)
    if given is None and (other := recent(sketch, lambda name: tensors[name].data_type in data_types)):
        shape = factorization(sketch.random, math.prod(tensors[other].shape), max(ranks[0], 1))
        return sketch.call("reshape", input=other, newShape=list(shape))
    return given

"""Choosing the existing tensor that the next node of a random graph reads."""

import math
from collections.abc import Callable, Sequence

from ..generate.shapes import factorization
from ..generate.sketch import Sketch


def recent(sketch: Sketch, fits: Callable[[str], bool]) -> str | None:
    """Return a tensor for which `fits` is true: mostly the newest, which makes a chain, or else an older one."""
    names = [name for node in sketch.nodes for name in (next(node.operands())[1], *node.outputs) if fits(name)]
    if not names:
        return None
    return names[-1] if sketch.random.random() < 0.7 else sketch.random.choice(names)


def operand_for(sketch: Sketch, data_types: Sequence[str], ranks: range) -> str | None:
    """Return an existing tensor of one of these data types and ranks. If no rank suits, add a reshape."""
    tensors = sketch.tensors
    given = recent(sketch, lambda name: tensors[name].data_type in data_types and tensors[name].rank in ranks)
    if given is None and (other := recent(sketch, lambda name: tensors[name].data_type in data_types)):
        shape = factorization(sketch.random, math.prod(tensors[other].shape), max(ranks[0], 1))
        return sketch.call("reshape", input=other, newShape=list(shape))
    return given

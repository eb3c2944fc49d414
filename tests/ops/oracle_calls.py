"""Calls an operator on an oracle's example, and compares outputs. Importing this module registers every oracle."""

import numpy as np
import oracle_elementwise  # noqa: F401
import oracle_images  # noqa: F401
import oracle_movement  # noqa: F401
import oracle_recurrent  # noqa: F401
import oracle_reductions  # noqa: F401
from oracle_numbers import Same

import baseline
from baseline.ops import OPERATORS


def call(name, arguments, options):
    """Return a direct call's outputs as a list. Any floating-point warning from NumPy is an error."""
    with np.errstate(all="raise"):
        result = getattr(baseline, OPERATORS[name].python_name)(*arguments, **options)
    return result if isinstance(result, list) else [result]


def assert_same(outputs, others):
    """Assert that two lists of outputs have the same bytes."""
    for output, other in zip(outputs, others, strict=True):
        Same(output).check(other)

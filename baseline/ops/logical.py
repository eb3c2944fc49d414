"""Comparisons, logical operators and `where`. Any non-zero input counts as true, and truth is returned as 1."""

import numpy as np

from ..core.data_types import Values
from ..core.definition import Definition, Elementwise
from ..core.location import Location
from ..core.tensor import Tensor
from .checks import broadcast_shapes
from .elementwise import binary, unary
from .registry import operator, operator_with
from .traits import Kind, Traits


@operator_with(Traits(kind=Kind.MOVEMENT, primary_input="trueValue"))
def where(condition: Tensor, true_value: Tensor, false_value: Tensor) -> Definition:
    """Select each element from one of two tensors, by a uint8 condition.

        output[i] = true_value[i] if condition[i] != 0 else false_value[i]

    Shapes: all three operands are broadcast together, which gives the output's shape.

    >>> baseline.where([1, 0, 1], [1, 2, 3], [-1]).tolist()
    [1, -1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-where
    """
    shape = broadcast_shapes(condition=condition.shape, trueValue=true_value.shape, falseValue=false_value.shape)

    def element(at: Location) -> Values:
        return np.where(condition.broadcast(at) != 0, true_value.broadcast(at), false_value.broadcast(at))

    return Definition(true_value.data_type, shape, element)


@operator
def equal(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` equals `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] == b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.equal([1, 2, 3], [2]).tolist()
    [0, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.equal, "uint8")


@operator
def not_equal(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` differs from `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] != b[i] else 0

    A comparison with NaN gives 1.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.not_equal([1, 2, 3], [2]).tolist()
    [1, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.not_equal, "uint8")


@operator
def greater(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` is greater than `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] > b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.greater([1, 2, 3], [2]).tolist()
    [0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.greater, "uint8")


@operator
def greater_or_equal(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` is at least `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] >= b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.greater_or_equal([1, 2, 3], [2]).tolist()
    [0, 1, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.greater_equal, "uint8")


@operator
def lesser(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` is less than `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] < b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.lesser([1, 2, 3], [2]).tolist()
    [1, 0, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.less, "uint8")


@operator
def lesser_or_equal(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` is at most `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] <= b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.lesser_or_equal([1, 2, 3], [2]).tolist()
    [1, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.less_equal, "uint8")


@operator
def logical_and(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether both `a` and `b` are non-zero, element by element. The result is uint8.

        output[i] = 1 if a[i] != 0 and b[i] != 0 else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_and([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.logical_and, "uint8")


@operator
def logical_or(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether `a` or `b` is non-zero, element by element. The result is uint8.

        output[i] = 1 if a[i] != 0 or b[i] != 0 else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_or([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 1, 1, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.logical_or, "uint8")


@operator
def logical_xor(a: Tensor, b: Tensor) -> Elementwise:
    """Test whether exactly one of `a` and `b` is non-zero, element by element. The result is uint8.

        output[i] = 1 if (a[i] != 0) != (b[i] != 0) else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_xor([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 1, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return binary(a, b, np.logical_xor, "uint8")


@operator
def logical_not(a: Tensor) -> Elementwise:
    """Test whether each element is zero. The result is uint8.

        output[i] = 1 if a[i] == 0 else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.logical_not([0, 1, 7]).tolist()
    [1, 0, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return unary(a, np.logical_not, "uint8")


@operator_with(Traits(floats_only=True))
def is_nan(a: Tensor) -> Elementwise:
    """Test whether each element is NaN. The result is uint8.

        output[i] = 1 if a[i] is NaN else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.is_nan([1.0, np.inf, np.nan]).tolist()
    [0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return unary(a, np.isnan, "uint8")


@operator_with(Traits(floats_only=True))
def is_infinite(a: Tensor) -> Elementwise:
    """Test whether each element is infinite. The result is uint8.

        output[i] = 1 if abs(a[i]) == infinity else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.is_infinite([1.0, -np.inf, np.nan]).tolist()
    [0, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """
    return unary(a, np.isinf, "uint8")

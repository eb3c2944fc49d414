"""Sums on which a careful engine is nearly exact, and one that the spec also allows goes far astray."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from ...accuracy.allowance import Tolerance
from ...accuracy.expected import ACCURACY
from ...core.data_types import Array, Shape
from ..probes import LONG_SUM, OVERFLOW, STALL
from .design import Design
from .forms import FLOAT16, FLOAT32, LAYOUTS
from .kernels.normalizing import instance_normalized, layer_normalized
from .net import Net

_DRIFT = Tolerance("ULP", 1024)  # a pairwise sum stays within a few
_HALF_DRIFT = Tolerance("ULP", 8)
_CANCELLATION = Tolerance("ATOL", 1 / 16)  # of results near 1
_OFFSET = 20_000  # about 10,000 times the spread of the distinct values

# shape, axes
_LONG = {
    "all axes": ((4, 512, 515), [0, 1, 2]),
    "last axis": ((3, (1 << 19) + 37), [1]),
    "outer axis": (((1 << 19) + 37, 3), [0]),
    "outer axes": ((2, 512, 515, 2), [0, 1, 2]),
}
_PLANE = (1, 16, 112, 112)

Values = Callable[[Net, Shape], Array]


def _drifting(net: Net, shape: Shape) -> Array:
    """Nearly equal, so that a running total rounds them all one way."""
    net.advisory, net.tolerance = LONG_SUM, _DRIFT
    return net.distinct(shape) * np.float32(2**-16) + np.float32(0.1)


def _stalling(net: Net, shape: Shape) -> Array:
    net.advisory, net.tolerance = STALL, _HALF_DRIFT
    return net.random.magnitudes(shape) / 2


def _overflowing(net: Net, shape: Shape) -> Array:
    net.advisory, net.tolerance = OVERFLOW, _HALF_DRIFT
    return net.random.magnitudes(shape) * 16


def _reduction(operator: str, values: Values, shape: Shape, axes: list[int], net: Net) -> None:
    net.call(operator, input=net.input(values(net, shape)), axes=axes)


def _pool(operator: str, values: Values, nchw: Shape, net: Net) -> None:
    net.call(operator, input=net.input(values(net, net.image_shape(*nchw))), layout=net.layout)


def _normalization(normalize: Callable[[Net, str], str], shape: Shape, net: Net) -> None:
    """In float16 the squares overflow their sum. In float32 the variance cancels, if it is taken in one pass."""
    values = net.distinct(net.image_shape(*shape) if len(shape) == 4 else shape)
    net.advisory, net.tolerance = (OVERFLOW, None) if net.is_half else (ACCURACY, _CANCELLATION)
    normalize(net, net.input(values * 16 if net.is_half else values + _OFFSET))


def designs() -> Iterator[Design]:
    for operator, (about, (shape, axes)) in product(("reduceSum", "reduceMean", "reduceL1", "reduceL2"), _LONG.items()):
        build = partial(_reduction, operator, _drifting, shape, axes)
        yield Design(f"{about} ({LONG_SUM})", [operator], build, FLOAT32)
    for operator, layout in product(("averagePool2d", "l2Pool2d"), LAYOUTS):
        for reason, values, shape, form in (
            (LONG_SUM, _drifting, (1, 3, 512, 515), FLOAT32),
            (STALL, _stalling, _PLANE, FLOAT16),
            (OVERFLOW, _overflowing, _PLANE, FLOAT16),
        ):
            yield Design(f"global ({reason})", [operator], partial(_pool, operator, values, shape), form, layout)
    for operator, (about, axis) in product(("reduceSum", "reduceMean", "reduceL2"), (("outer", 0), ("last", 1))):
        shape = (16, 12_544) if axis else (12_544, 16)
        for reason, values in ((STALL, _stalling), (OVERFLOW, _overflowing))[: 1 if operator == "reduceSum" else 2]:
            build = partial(_reduction, operator, values, shape, [axis])
            yield Design(f"{about} axis ({reason})", [operator], build, FLOAT16)
    for form, about in ((FLOAT32, "far from zero"), (FLOAT16, f"wide ({OVERFLOW})")):
        yield Design(
            f"rows {about}", ["layerNormalization"], partial(_normalization, layer_normalized, (67, 768)), form
        )
        build = partial(_normalization, instance_normalized, (1, 32, 28, 28))
        yield from (Design(f"planes {about}", ["instanceNormalization"], build, form, layout) for layout in LAYOUTS)

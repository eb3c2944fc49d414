"""Large advisory cases: sums that a careful engine gets nearly exact, though the spec allows large errors."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from ...accuracy.allowance import EXACT, Tolerance
from ...accuracy.expected import ACCURACY
from ...core.data_types import Array, Shape
from ..probes import LONG_SUM, OVERFLOW, STALL
from ..shapes import LAYOUTS
from .design import Design
from .net import FLOAT16, FLOAT32, Net
from .operators.normalization import instance_normalized, layer_normalized

_DRIFT = Tolerance("ULP", 1024)  # a pairwise sum stays within a few
_FLOAT16_DRIFT = Tolerance("ULP", 8)
_CANCELLATION = Tolerance("ATOL", 1 / 16)  # for results near 1
_OFFSET = 20_000  # about 10,000 times the spread of the distinct values

# The shape and the reduced axes of each long sum.
_LONG = {
    "all axes": ((4, 512, 515), [0, 1, 2]),
    "last axis": ((3, (1 << 19) + 37), [1]),
    "outer axis": (((1 << 19) + 37, 3), [0]),
    "outer axes": ((2, 512, 515, 2), [0, 1, 2]),
}
_PLANE = (1, 16, 112, 112)

Values = Callable[[Net, Shape], Array]


def _drifting(net: Net, shape: Shape) -> Array:
    """Return nearly equal float32 terms, which a running sum rounds all in the same direction."""
    net.advisory, net.tolerance = LONG_SUM, _DRIFT
    return net.distinct(shape) * np.float32(2**-16) + np.float32(0.1)


def _stalling(net: Net, shape: Shape) -> Array:
    """Return terms below 1, which stop changing a float16 running sum once it reaches 2,048."""
    net.advisory, net.tolerance = STALL, _FLOAT16_DRIFT
    return net.stream.magnitudes(shape) / 2


def _overflowing(net: Net, shape: Shape) -> Array:
    """Return terms whose sum overflows float16."""
    net.advisory, net.tolerance = OVERFLOW, _FLOAT16_DRIFT
    return net.stream.magnitudes(shape) * 16


def _reduction(operator: str, values: Values, shape: Shape, axes: list[int], net: Net) -> None:
    net.call(operator, input=net.input(values(net, shape)), axes=axes)


def _pool(operator: str, values: Values, nchw: Shape, net: Net) -> None:
    net.call(operator, input=net.input(values(net, net.image_shape(*nchw))), layout=net.layout)


def _normalization(normalize: Callable[[Net, str], str], shape: Shape, net: Net) -> None:
    """Add a normalization whose sum of squares overflows float16, or whose one-pass variance cancels in float32."""
    values = net.distinct(net.image_shape(*shape) if len(shape) == 4 else shape)
    net.advisory, net.tolerance = (OVERFLOW, EXACT) if net.is_narrow else (ACCURACY, _CANCELLATION)
    normalize(net, net.input(values * 16 if net.is_narrow else values + _OFFSET))


def designs() -> Iterator[Design]:
    """Yield the advisory cases."""
    for operator, (about, (shape, axes)) in product(("reduceSum", "reduceMean", "reduceL1", "reduceL2"), _LONG.items()):
        build = partial(_reduction, operator, _drifting, shape, axes)
        yield Design(f"{about} ({LONG_SUM})", [operator], build, FLOAT32)
    for operator, layout in product(("averagePool2d", "l2Pool2d"), LAYOUTS):
        for reason, values, shape, precision in (
            (LONG_SUM, _drifting, (1, 3, 512, 515), FLOAT32),
            (STALL, _stalling, _PLANE, FLOAT16),
            (OVERFLOW, _overflowing, _PLANE, FLOAT16),
        ):
            yield Design(f"global ({reason})", [operator], partial(_pool, operator, values, shape), precision, layout)
    for operator, (about, axis) in product(("reduceSum", "reduceMean", "reduceL2"), (("outer", 0), ("last", 1))):
        shape = (16, 12_544) if axis else (12_544, 16)
        for reason, values in ((STALL, _stalling), (OVERFLOW, _overflowing))[: 1 if operator == "reduceSum" else 2]:
            build = partial(_reduction, operator, values, shape, [axis])
            yield Design(f"{about} axis ({reason})", [operator], build, FLOAT16)
    for precision, about in ((FLOAT32, "far from zero"), (FLOAT16, f"wide ({OVERFLOW})")):
        yield Design(
            f"rows {about}", ["layerNormalization"], partial(_normalization, layer_normalized, (67, 768)), precision
        )
        build = partial(_normalization, instance_normalized, (1, 32, 28, 28))
        yield from (
            Design(f"planes {about}", ["instanceNormalization"], build, precision, layout) for layout in LAYOUTS
        )

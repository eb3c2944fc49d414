"""The rule that crosses the options of convolutions and pools, by which engines choose a special kernel."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from ...families.convolution import layer
from ...families.pooling import window
from ...settings import Arguments
from ..chain import Chain
from ..steps import Step
from .common import rule

_TAPS = ((1, 1), (1, 3), (3, 1), (2, 2), (3, 3))
# Top, bottom, left and right: none, each side alone, both starts, both ends, and all sides.
_PADDINGS = ("0000", "1000", "0100", "0010", "0001", "1010", "0101", "1111", "2222")
_KERNELS: tuple[tuple[str, str, Callable[..., Arguments]], ...] = (
    ("conv2d", "", layer),
    ("conv2d", "-depthwise", partial(layer, groups=0)),
    ("convTranspose2d", "", partial(layer, is_transposed=True)),
    ("maxPool2d", "", window),
    ("maxPool2d", "-ceil", partial(window, rounding="ceil")),
    ("averagePool2d", "", window),
    ("averagePool2d", "-ceil", partial(window, rounding="ceil")),
)
_ONE_WINDOW = {(1, 1): "one-pixel", (3, 3): "3x3-pixels"}


@rule
def _windows() -> Iterator[Chain]:
    """Yield each window with each padding, stride and dilation, and on an image that is as large as the window."""
    for (operator, kind, setting), taps, sides, stride, dilation in product(_KERNELS, _TAPS, _PADDINGS, (1, 2), (1, 2)):
        padding = tuple(map(int, sides))
        # The spec leaves open what a pool gives for a window that holds only padding.
        is_open = "Pool" in operator and any(amount >= taps[side // 2] for side, amount in enumerate(padding))
        if is_open or (dilation > 1 and taps == (1, 1)) or (kind == "-ceil" and stride == 1):
            continue
        label = f"{taps[0]}x{taps[1]}{kind}-padding-{sides}-stride-{stride}-dilation-{dilation}"
        step = Step(operator, label, partial(setting, taps=taps, padding=padding, stride=stride, dilation=dilation))
        yield Chain((step,), sizes="6x7-pixels")
        if taps in _ONE_WINDOW and dilation == 1 and operator != "convTranspose2d":
            yield Chain((step,), sizes=_ONE_WINDOW[taps])

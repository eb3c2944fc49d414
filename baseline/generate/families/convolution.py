"""How the test generators call `conv2d` and `convTranspose2d`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ...ops.window import Slide, pack, unpack
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Settings
from ..values import Domain
from . import windows
from .common import PRESENT

_GROUPS = (None, "one", "two", "depthwise", "multiplier")


def _grouping(draw: Draw, channels: int) -> int:
    """Return the number of groups for the choice "groups"."""
    if draw["groups"] in ("depthwise", "multiplier"):
        return channels
    return next((n for n in (2, 3) if channels % n == 0), 1) if draw["groups"] == "two" else 1


def _convolution(draw: Draw) -> None:
    transposed = "outputPadding" in draw.operator.parameters
    layout, slides = draw["inputLayout"] or "nchw", windows.draw_slides(draw)
    channels = draw.size("channels", *{"two": (4,)}.get(draw["groups"], (2, 3)))
    if transposed:
        height, width = draw.size("height", 2, 3), draw.size("width", 2, 3, 4)
    else:
        height, width = (windows.input_size(draw, role, slide) for role, slide in zip(("height", "width"), slides))
    shape = draw.primary_input(pack(layout, n=draw.size("batches", 1, 1, 2), c=channels, h=height, w=width))
    _, channels, *sizes = unpack(shape, layout, "nchw")
    groups = _grouping(draw, channels)
    each = 1 if draw["groups"] == "depthwise" and "outputs" not in draw.recipe.sizes else draw.size("outputs", 2, 3)
    each = max(1, each // groups) if each > 5 else each
    padded_sizes = [size * slide.stride for size, slide in zip(sizes, slides)] if transposed else sizes
    slides = windows.with_same_padding(draw, slides, padded_sizes)
    if transposed:
        slides = [s if s.covered(size) > 0 else replace(s, before=0, after=0) for s, size in zip(slides, sizes)]
        _set_output_size(draw, slides, sizes)
        filter_shape = pack(draw["filterLayout"] or "iohw", i=channels, o=each, h=slides[0].taps, w=slides[1].taps)
    else:
        slides = list(map(windows.fitted, slides, sizes))
        layout = draw["filterLayout"] or "oihw"
        filter_shape = pack(layout, o=each * groups, i=channels // groups, h=slides[0].taps, w=slides[1].taps)
    draw.operand("filter", filter_shape)
    draw.optional("bias", [each * groups])
    draw.set(groups=groups if draw["groups"] else None)
    windows.set_window_options(draw, slides)


def _set_output_size(draw: Draw, slides: list[Slide], sizes: list[int]) -> None:
    """Set a transposed convolution's `outputPadding` and `outputSizes` from the choice "output"."""
    extra = [slide.stride - 1 for slide in slides]
    if extra[0] == extra[1]:
        extra[draw.random.randrange(2)] = 0
    kind = draw["output"]
    if kind in ("zero-padding", "padding", "sizes-and-padding"):
        draw.set(outputPadding=extra if kind == "padding" else [0, 0] if kind == "zero-padding" else extra[::-1])
    if kind in ("sizes", "sizes-and-padding"):
        draw.set(outputSizes=[slide.covered(size) + more for slide, size, more in zip(slides, sizes, extra)])


def _one_channel(filter_layouts: Sequence[str]) -> list[dict[str, Any]]:
    """Return cases with one input channel, which kernels may mistake for depthwise ones or for another layout."""
    return [
        {"plain": True, "sizes": {"channels": 1}, "choices": {"inputLayout": layout, "filterLayout": filter_layout}}
        for layout, filter_layout in product(windows.LAYOUTS[1:], filter_layouts)
    ]


# Layers for which engines have special kernels: Winograd, pointwise and depthwise.
_SPECIALIZED: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"batches": 1, "channels": channels, "height": height, "width": width, "outputs": outputs},
        "choices": {"window": window, "inputLayout": layout, "bias": True, "constants": "weights", **choices},
    }
    for layout in windows.LAYOUTS[1:]
    for window, channels, height, width, outputs, choices in [
        ("3x3", 2, 7, 9, 2, {}),
        ("3x3", 2, 6, 7, 3, {"padding": "even"}),
        ("3x3", 3, 7, 10, 5, {"padding": "even", "strides": "even"}),
        ("3x3", 9, 4, 5, 1, {"padding": "even", "groups": "depthwise"}),
        ("1x1", 9, 3, 5, 11, {}),
    ]
] + [{"choices": {"padding": "beyond-window", "window": "uneven", "bias": True}}]
# An infinity that strides or dilations skip must not reach the output. A dense 3x3 filter is not used, because
# Winograd's method would spread it.
_SKIPPED = [{"values": "one-infinity", "plain": True, "choices": {key: "even"}} for key in ("dilations", "strides")]


def _family(
    filter_layouts: Sequence[str], own_extras: Sequence[dict[str, Any]], **own_choices: Sequence[Any]
) -> Family:
    """Return the `Family` of conv2d or convTranspose2d, given the layouts, cases and choices that only it has."""
    layouts = {"inputLayout": windows.LAYOUTS, "filterLayout": (None, *filter_layouts)}
    return Family(
        _convolution,
        {**windows.CHOICES, "groups": _GROUPS, **layouts, **own_choices, "bias": PRESENT},
        (*windows.SIZES, "outputs"),
        {"filter": Domain(-2, 2)},
        {"large": "", "small-whole": "", "zeros": "", "infinities": "infinity-times-zero"},
        unstyled=("filter", "bias"),
        extras=[
            *_SKIPPED,
            *windows.SAME_PADDING,
            *own_extras,
            *windows.each_same_padding("inputLayout"),
            *_one_channel(filter_layouts),
            *windows.DISPUTED,
        ],
        disputes=windows.DISPUTES,
        real_work={"window": "uneven"},
        long_input=lambda length: {"sizes": {"channels": length, "outputs": 2}, "choices": {"window": "1x1"}},
    )


_DEPTHWISE = windows.each_same_padding("inputLayout", groups="depthwise")
_OUTPUTS = (None, "zero-padding", "padding", "sizes", "sizes-and-padding")
FAMILIES["conv2d"] = _family(("oihw", "hwio", "ohwi", "ihwo"), _SPECIALIZED + windows.ONE_WINDOW_ACROSS + _DEPTHWISE)
FAMILIES["convTranspose2d"] = _family(("iohw", "hwoi", "ohwi"), (), output=_OUTPUTS)


def layer(
    x: Value,
    taps: tuple[int, int] = (2, 3),
    padding: Sequence[int] = (1, 0, 1, 1),
    *,
    groups: int = 1,
    has_bias: bool = True,
    is_transposed: bool = False,
    **steps: int,
) -> Arguments:
    """Return the arguments of a convolution with weights of its own. With 0 `groups`, it is depthwise."""
    (height, width), options = windows.fitted_window(x, taps, padding, **steps)
    channels, count = x.size("c"), math.gcd(groups, x.size("c"))
    each = max(x.new_size(6) // count, 1) if groups else 1
    layout = "ohwi" if x.layout == "nhwc" else "iohw" if is_transposed else "oihw"
    inputs, outputs = (channels, each) if is_transposed else (channels // count, each * count)
    shape = pack(layout, o=outputs, i=inputs, h=height, w=width)
    return {
        "filter": x.builder.weights(*shape, terms=channels // count * height * width),
        "bias": x.builder.weights(each * count) if has_bias else None,
        "groups": count,
        "inputLayout": x.layout,
        "filterLayout": layout,
        **options,
    }


def _as_filter(x: Value) -> Arguments:
    """Return the arguments of `conv2d` in which `x` is the filter. A rule for the input must not match it."""
    image = x.builder.input(*pack(x.layout, n=1, c=x.size("c"), h=x.size("h") + 1, w=x.size("w") + 1))
    return {
        "input": image,
        "filter": x,
        "inputLayout": x.layout,
        "filterLayout": "oihw" if x.layout == "nchw" else "ohwi",
    }


SETTINGS["conv2d"] = Settings(
    "convolution",
    {
        "": layer,
        "pointwise": partial(layer, taps=(1, 1), padding=(0, 0, 0, 0), has_bias=False),
        "unpadded": partial(layer, taps=(3, 3), padding=(0, 0, 0, 0)),
        "strided": partial(layer, taps=(3, 3), padding=(0, 1, 0, 1), stride=2),
        "dilated": partial(layer, taps=(2, 2), padding=(1, 1, 1, 1), dilation=2, has_bias=False),
        "grouped": partial(layer, groups=2),
        "depthwise": partial(layer, taps=(3, 3), padding=(1, 1, 1, 1), groups=0),
        "as-filter": _as_filter,
    },
    leads=True,
)
SETTINGS["convTranspose2d"] = Settings(
    "convolution",
    {
        "": partial(layer, is_transposed=True),
        "strided": partial(layer, padding=(0, 0, 0, 0), stride=2, has_bias=False, is_transposed=True),
        "grouped": partial(layer, groups=2, is_transposed=True),
    },
)

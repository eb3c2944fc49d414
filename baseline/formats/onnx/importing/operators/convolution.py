"""Converters for convolution and transposed convolution, in one and two dimensions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..converters import converts
from ..emitter import Emitter
from ..values import Value, refuse_unless
from .windows import options_of, padded_by, slides_of


def _as_image(emit: Emitter, x: Value) -> Value:
    """Return a 2-D input or filter as it is, and a 1-D one as an image of height 1."""
    refuse_unless(x.rank in (3, 4), f"WebNN has no {x.rank - 2}-D convolution")
    return x if x.rank == 4 else emit.reshape(x, [*x.shape[:2], 1, x.shape[2]])


def _with_rank(emit: Emitter, image: Value, rank: int) -> Value:
    """Undo `_as_image` for a result that must have this rank."""
    return image if rank == 4 else emit.reshape(image, [*image.shape[:2], image.shape[3]])


@converts("Conv", passes_to=slides_of)
def conv(emit: Emitter, x: Value, w: Value, bias: Value | None = None, *, group: int, **window: Any) -> Value:
    """Convert Conv to conv2d."""
    image, filter = _as_image(emit, x), _as_image(emit, w)
    window["kernel_shape"] = w.shape[2:]
    slides = slides_of(x.shape[2:], **window)
    return _with_rank(emit, emit("conv2d", image, filter, bias=bias, groups=group, **options_of(slides)), x.rank)


@converts("ConvTranspose", passes_to=slides_of)
def conv_transpose(
    emit: Emitter,
    x: Value,
    w: Value,
    bias: Value | None = None,
    *,
    auto_pad: str,
    group: int,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **window: Any,
) -> Value:
    """Convert ConvTranspose to convTranspose2d. `output_shape` and SAME padding become explicit padding."""
    image, filter, sizes = _as_image(emit, x), _as_image(emit, w), x.shape[2:]
    window["kernel_shape"] = w.shape[2:]
    slides = slides_of(sizes, **window)
    extras = list(output_padding or [0] * len(sizes))
    if output_shape or auto_pad.startswith("SAME"):
        targets = output_shape[-len(sizes) :] or [size * slide.stride for size, slide in zip(sizes, slides)]
        for i, (slide, size, target) in enumerate(zip(slides, sizes, targets, strict=True)):
            total = replace(slide, before=0, after=0).covered(size) + extras[i] - target
            refuse_unless(total >= 0 or output_shape, "ONNX does not define SAME padding for a filter below its stride")
            slides[i] = padded_by(slide, max(total, 0), "SAME_UPPER" if auto_pad == "SAME_UPPER" else "SAME_LOWER")
            extras[i] += max(-total, 0)
    options = options_of(slides) | {"outputPadding": [0, *extras][-2:]}
    return _with_rank(emit, emit("convTranspose2d", image, filter, bias=bias, groups=group, **options), x.rank)

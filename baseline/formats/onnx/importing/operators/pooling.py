"""Converters for pooling, in any number of dimensions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .....ops.window import Slide
from ..converters import converts
from ..emitter import Emitter
from ..values import Value, refuse_unless, with_sizes
from .windows import UNIT_SLIDE, options_of, slides_of


def _steps(slide: Slide, size: int, ceil_mode: int) -> int:
    """Return the number of windows along an axis of this size, which is the size of the output."""
    steps = slide.steps(size, "ceil" if ceil_mode else "floor")
    # ONNX drops a last window that would start in the padding.
    return steps - 1 if ceil_mode and slide.position(steps - 1, 0) >= size else steps


def _windows(emit: Emitter, x: Value, ceil_mode: int, window: dict[str, Any]) -> tuple[list[Slide], list[int]]:
    """Return the sliding window and the output size for each spatial axis, and note any ambiguity on the layer."""
    sizes, auto_pad = x.shape[2:], window.get("auto_pad", "NOTSET")
    slides = slides_of(sizes, **window)
    steps = [_steps(slide, size, ceil_mode) for slide, size in zip(slides, sizes)]
    for slide, size, count in zip(slides, sizes, steps):
        if auto_pad.startswith("SAME") and slide.covered(count) < size:
            emit.ambiguity = "ONNX does not say where SAME pooling starts if its padding formula is negative"
        elif auto_pad == "VALID" and count != slide.steps(size):
            emit.ambiguity = "ONNX's text ignores ceil_mode in VALID pooling, and its shape inference applies it"
    return slides, steps


def _pool(emit: Emitter, operator: str, x: Value, slides: Sequence[Slide], steps: Sequence[int]) -> Value:
    """Emit a WebNN pooling operator for any number of spatial axes. `steps` are the output's sizes."""
    if x.rank == 4:
        return _pool_image(emit, operator, x, slides, steps)
    for axis, (slide, count) in enumerate(zip(slides, steps), 2):  # a window can be pooled one axis at a time
        rest = math.prod(x.shape[axis + 1 :])
        image = emit.reshape(x, [x.shape[0], math.prod(x.shape[1:axis]), x.shape[axis], rest])
        pooled = _pool_image(emit, operator, image, [slide, UNIT_SLIDE], [count, rest])
        x = emit.reshape(pooled, with_sizes(x.shape, [axis], [count]))
    return x


def _pool_image(emit: Emitter, operator: str, x: Value, slides: Sequence[Slide], steps: Sequence[int]) -> Value:
    """Emit a 2-D pooling operator, with the rounding or padding that gives the output sizes `steps`."""
    options: dict[str, Any] = {"windowDimensions": [slide.taps for slide in slides]}
    axes = list(zip(slides, x.shape[2:], steps))
    if any(slide.steps(size) != count for slide, size, count in axes):
        if all(slide.steps(size, "ceil") == count for slide, size, count in axes):
            options["outputShapeRounding"] = "ceil"
        else:  # WebNN rounds both axes the same way, so the end padding sets the size instead
            slides = [replace(s, after=max(s.after + s.covered(count) - size, 0)) for s, size, count in axes]
    return emit(operator, x, **options, **options_of(slides))


def _padded_with_zeros(emit: Emitter, x: Value, slides: Sequence[Slide]) -> tuple[Value, list[Slide]]:
    """Return `x` with its padding added as zeros, and the same windows without padding."""
    before, after = [0, 0, *(slide.before for slide in slides)], [0, 0, *(slide.after for slide in slides)]
    padded = emit("pad", x, before, after) if any(before + after) else x
    return padded, [replace(slide, before=0, after=0) for slide in slides]


@converts("MaxPool", passes_to=slides_of)
def max_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, storage_order: int = 0, **window: Any) -> Value:
    """Convert MaxPool to maxPool2d. Its second output, the indices, is not supported."""
    return _pool(emit, "maxPool2d", x, *_windows(emit, x, ceil_mode, window))


@converts("AveragePool", passes_to=slides_of)
def average_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, count_include_pad: int, **window: Any) -> Value:
    """Convert AveragePool. WebNN never counts padding, so with `count_include_pad` the input is padded first."""
    slides, steps = _windows(emit, x, ceil_mode, window)
    if count_include_pad:
        # As in PyTorch, the part of a window beyond the padding is not counted. PyTorch has no dilated windows.
        overhangs = any(
            s.dilation > 1 and s.covered(count) > size for s, count, size in zip(slides, steps, x.shape[2:])
        )
        refuse_unless(not overhangs, "ONNX and ONNX Runtime count a dilated window that overhangs differently")
        x, slides = _padded_with_zeros(emit, x, slides)
    return _pool(emit, "averagePool2d", x, slides, steps)


@converts("LpPool", passes_to=slides_of)
def lp_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, p: int, **window: Any) -> Value:
    """Convert LpPool to l2Pool2d. For p other than 2, it pools |x| ** (p / 2) and raises the result to 2 / p."""
    slides, steps = _windows(emit, x, ceil_mode, window)
    if p == 2:
        return _pool(emit, "l2Pool2d", x, slides, steps)
    roots = emit("pow", emit("abs", emit.widened(x)), p / 2)
    return emit.cast(emit("pow", _pool(emit, "l2Pool2d", roots, slides, steps), 2 / p), x.dtype)


def _global(pool: str, reduction: str, emit: Emitter, x: Value) -> Value:
    """Convert global pooling: to `pool` for an image, and to `reduction` for other ranks."""
    return emit(pool, x) if x.rank == 4 else emit(reduction, x, axes=range(2, x.rank), keepDimensions=True)


global_average_pool = converts("GlobalAveragePool")(partial(_global, "averagePool2d", "reduceMean"))
converts("GlobalMaxPool")(partial(_global, "maxPool2d", "reduceMax"))


@converts("GlobalLpPool")
def global_lp_pool(emit: Emitter, x: Value, *, p: int) -> Value:
    """Convert GlobalLpPool as an LpPool whose window is the whole input."""
    return lp_pool(emit, x, p=p, kernel_shape=x.shape[2:])

"""Pooling, in any number of dimensions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .....ops.window import Slide
from ..converters import converts
from ..emitter import Emitter
from ..values import Value, refuse_unless, with_sizes
from .windows import STILL, WINDOW_ATTRIBUTES, options_of, slides_of


def _steps(slide: Slide, size: int, ceil_mode: int) -> int:
    steps = slide.steps(size, "ceil" if ceil_mode else "floor")
    return steps - 1 if ceil_mode and slide.position(steps - 1, 0) >= size else steps  # none starts in the padding


def _plan(emit: Emitter, x: Value, ceil_mode: int, window: dict[str, Any]) -> tuple[list[Slide], list[int]]:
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
    if x.rank == 4:
        return _pool_image(emit, operator, x, slides, steps)
    for axis, (slide, count) in enumerate(zip(slides, steps), 2):  # a window can be pooled one axis at a time
        rest = math.prod(x.shape[axis + 1 :])
        image = emit.reshape(x, [x.shape[0], math.prod(x.shape[1:axis]), x.shape[axis], rest])
        pooled = _pool_image(emit, operator, image, [slide, STILL], [count, rest])
        x = emit.reshape(pooled, with_sizes(x.shape, [axis], [count]))
    return x


def _pool_image(emit: Emitter, operator: str, x: Value, slides: Sequence[Slide], steps: Sequence[int]) -> Value:
    options: dict[str, Any] = {"windowDimensions": [slide.taps for slide in slides]}
    axes = list(zip(slides, x.shape[2:], steps))
    if any(slide.steps(size) != count for slide, size, count in axes):
        if all(slide.steps(size, "ceil") == count for slide, size, count in axes):
            options["outputShapeRounding"] = "ceil"
        else:  # WebNN rounds both axes alike, so padding has to decide
            slides = [replace(s, after=max(s.after + s.covered(count) - size, 0)) for s, size, count in axes]
    return emit(operator, x, **options, **options_of(slides))


def _with_zeros(emit: Emitter, x: Value, slides: Sequence[Slide]) -> tuple[Value, list[Slide]]:
    """The padding made part of the input."""
    before, after = [0, 0, *(slide.before for slide in slides)], [0, 0, *(slide.after for slide in slides)]
    padded = emit("pad", x, before, after) if any(before + after) else x
    return padded, [replace(slide, before=0, after=0) for slide in slides]


@converts("MaxPool", also=WINDOW_ATTRIBUTES)
def max_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, storage_order: int = 0, **window: Any) -> Value:
    return _pool(emit, "maxPool2d", x, *_plan(emit, x, ceil_mode, window))


@converts("AveragePool", also=WINDOW_ATTRIBUTES)
def average_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, count_include_pad: int, **window: Any) -> Value:
    slides, steps = _plan(emit, x, ceil_mode, window)
    if count_include_pad:
        # What hangs over the padding is not counted, as in PyTorch. It has no dilated windows to settle those.
        overhangs = any(
            s.dilation > 1 and s.covered(count) > size for s, count, size in zip(slides, steps, x.shape[2:])
        )
        refuse_unless(not overhangs, "ONNX and ONNX Runtime count a dilated window that overhangs differently")
        x, slides = _with_zeros(emit, x, slides)
    return _pool(emit, "averagePool2d", x, slides, steps)


@converts("LpPool", also=WINDOW_ATTRIBUTES)
def lp_pool(emit: Emitter, x: Value, *, ceil_mode: int = 0, p: int, **window: Any) -> Value:
    slides, steps = _plan(emit, x, ceil_mode, window)
    if p == 2:
        return _pool(emit, "l2Pool2d", x, slides, steps)
    roots = emit("pow", emit("abs", emit.widened(x)), p / 2)
    return emit.cast(emit("pow", _pool(emit, "l2Pool2d", roots, slides, steps), 2 / p), x.dtype)


def _global(pool: str, reduction: str, emit: Emitter, x: Value) -> Value:
    return emit(pool, x) if x.rank == 4 else emit(reduction, x, axes=range(2, x.rank), keepDimensions=True)


converts("GlobalAveragePool")(partial(_global, "averagePool2d", "reduceMean"))
converts("GlobalMaxPool")(partial(_global, "maxPool2d", "reduceMax"))


@converts("GlobalLpPool")
def global_lp_pool(emit: Emitter, x: Value, *, p: int) -> Value:
    return lp_pool(emit, x, p=p, kernel_shape=x.shape[2:])

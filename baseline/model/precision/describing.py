"""Overflow and the losses of a conversion in words, for the terminal and the page, and for the JSON report."""

import math
from collections.abc import Iterable
from typing import Any

from ...formats.onnx.importing import Layer
from ..wording import count_operators, json_number, percent
from .losses import Comparison, Loss
from .output_error import OutputError
from .ranges import OutOfRange, Ranges

MAX_NAMED = 8  # more layers than this are only counted, by operator


def describe_error(error: OutputError) -> str:
    """Return a clause such as "output0 is 100% off at indices 4 to 21 of axis 1 (all zero)"."""
    if not error.size:
        return "the output is unchanged"
    if error.size == math.inf:
        return f"{error.output} has a wrong NaN or infinity"
    text = f"{error.output} is {percent(error.size)} off" + (f" at {error.part}" if error.part else "")
    if error.zeroed < 0.5:
        return text
    return f"{text} (all zero)" if error.zeroed == 1 else f"{text} ({math.floor(1000 * error.zeroed) / 10}% zeros)"


def effect_text(effect: OutputError) -> str:
    """Return an output error for a table, such as "4.9%"."""
    return "NaN or inf" if effect.size == math.inf else percent(effect.size)


def magnitude_text(number: float) -> str:
    """Return a magnitude with three digits, or in full near the end of float16's range."""
    if 1e4 <= number < 1e5:
        return f"{number:,.0f}"
    return f"{float(f'{number:.3g}'):,.0f}" if 100 <= number < 1e7 else f"{number:.3g}"


def describe_out_of_range(found: OutOfRange) -> str:
    """Return a sentence that gives the magnitude that a layer's values reach, and the limit of its data type."""
    reached, limit = magnitude_text(found.reached), magnitude_text(found.limit)
    values = f"{found.count:,} of its {found.size:,} values"
    inputs = f"from inputs of up to {magnitude_text(found.largest_input)}"
    if not found.is_overflow:
        where = f", at {found.part}," if found.part else ""
        result = "to zero" if found.reached <= found.limit / 2 else "to zero or to a few bits"
        return f"{values}{where} underflow {result}: they reach {reached}, and one step of {found.data_type} is {limit}"
    if found.constant:
        return f"{values} are NaN or infinite, since its constant {found.constant!r} overflows: float16 ends at {limit}"
    if found.reached == math.inf:
        return f"{values} overflow {found.data_type}, which ends at {limit}, {inputs}"
    return f"{values} overflow: they reach {reached} {inputs}, and {found.data_type} ends at {limit}"


def layers_to_widen(ranges: Ranges) -> list[Layer]:
    """Return the layers that must be float32 for the model's values to stay in range."""
    return list(dict.fromkeys(layer for x in ranges.found if x.changes_values for layer in x.path))


def describe_consequence(ranges: Ranges) -> list[str]:
    """Return sentences on what leaving the range does to the output, on this engine and others, and on the remedy."""
    result = ranges.consequence
    if not any(x.changes_values or x.reached == math.inf for x in ranges.found):
        return ["Later layers give the same results either way, so no harm comes of it on these inputs."]
    if result is None:
        return ["That comes from the model's own types, so no engine is blamed for it."]
    if not result.is_spoiled:
        return [f"It does little harm on these inputs: {describe_error(result.of_types)} because of it."]
    lines = [f"The model is at fault, not the engine: in its own types, {describe_error(result.of_types)}."]
    if result.of_engine is None:
        lines.append("This engine did not run the whole model, so it is not known whether it escapes that.")
    elif result.is_escaped:
        lines.append(
            f"This engine escapes that by keeping more range between layers: {describe_error(result.of_engine)}. "
            "An engine that computes in float16, as GPUs do, will not."
        )
    else:
        lines.append(f"This engine does not escape that: {describe_error(result.of_engine)}.")
    return [*lines, f"Keep these layers in float32: {_some_layers(layers_to_widen(ranges))}."]


def describe_advice(comparison: Comparison) -> list[str]:
    """Return sentences on which layers to keep unconverted, and on any reason to doubt the ranking."""
    lines = []
    if comparison.error_if_kept:
        keep, left = _some_layers(comparison.keep), describe_error(comparison.error_if_kept)
        lines.append(f"Keep these layers of the original unconverted: {keep}. Then {left}.")
    elif comparison.losses:
        lines.append("The error is spread over many layers, so keeping a few of them unconverted would not help much.")
    if comparison.matched < comparison.tensors / 2:
        matched = f"Only {comparison.matched} of the original's {comparison.tensors} tensors have a counterpart"
        lines.append(f"{matched}, so some layers could only be measured together.")
    if comparison.losses and comparison.losses[0].effect.size > 4 * comparison.error.size > 0:
        lines.append(
            "Some of these errors cancel each other, as they do if the conversion moved a scale from one layer to "
            "another. The ranking then says little."
        )
    return lines


def loss_title(loss: Loss) -> str:
    """Return the layer's name and operator, and how many of the original's layers it stands for if they are many."""
    together = f", for {len(loss.original)} layers" if len(loss.original) > 2 else ""
    return f"{loss.layer.name} ({loss.layer.op_type}{together})"


def _some_layers(layers: list[Layer]) -> str:
    if len(layers) <= MAX_NAMED:
        return ", ".join(layer.name for layer in layers)
    return count_operators(layer.op_type for layer in layers)


def _names(layers: Iterable[Layer]) -> list[str]:
    return [layer.name for layer in layers]


def ranges_json(ranges: Ranges) -> dict[str, Any]:
    """Return the report's members `overflow` and `underflow`, and `outOfRange` if either names a layer."""
    found, result = ranges.found, ranges.consequence
    members: dict[str, Any] = {
        "overflow": _names(dict.fromkeys(x.layer for x in found if x.is_overflow)),
        "underflow": _names(dict.fromkeys(x.layer for x in found if not x.is_overflow)),
    }
    details: dict[str, Any] = {
        "layers": [{"name": x.layer.name, "message": describe_out_of_range(x)} for x in found],
        "keep": _names(layers_to_widen(ranges)),
    }
    if result:
        details["error"] = json_number(result.of_types.size)
    if result and result.of_engine:
        details |= {"engineError": json_number(result.of_engine.size), "engineEscapes": result.is_escaped}
    return members | ({"outOfRange": details} if found else {})


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    """Return the report's members `losses` and `conversion`."""
    losses = [
        {
            "name": loss.layer.name,
            "share": loss.share,
            "effect": json_number(loss.effect.size),
            "localError": loss.local_error,
            "cause": loss.cause,
            "layers": _names(loss.layers),
            "original": _names(loss.original),
        }
        for loss in comparison.losses
    ]
    error, left = comparison.error, comparison.error_if_kept
    conversion = {"error": json_number(error.size), "message": describe_error(error), "keep": _names(comparison.keep)}
    return {"losses": losses, "conversion": conversion | ({"errorIfKept": json_number(left.size)} if left else {})}

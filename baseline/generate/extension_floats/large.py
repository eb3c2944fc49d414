"""The large suite's long sums, tile remainders and model layers, in an extension float."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from ...ops import OPERATORS
from ...support.integers import ceil_div
from ..large import transformers, vision
from ..large.design import Design
from ..large.layers import Convolution, Product
from ..large.net import FLOAT16, Precision
from ..large.operators.sized_call import SizedCall
from ..large.sizes import LONG_SUMS, LONGEST_SUM, WITH_REMAINDER, sized_calls
from ..sparse import EXACT_TERMS, ROUNDED_TERMS, inner_terms

_ADDS_EXACTLY = ("reduceSum", "reduceL1", "reduceSumSquare", "cumulativeSum")
_INNER_SUMS = ("softmax", "reduceLogSumExp", "layerNormalization", "instanceNormalization")


@cache
def large_designs(data_type: str) -> tuple[Design, ...]:
    """Return the descriptions of the large cases of a float type that operators compute in."""
    precision = Precision(data_type, data_type)
    return (*_sized(precision), *_model_layers(precision))


def _sized(precision: Precision) -> Iterator[Design]:
    for call in sized_calls():
        for sizes in LONG_SUMS.get(call.key, ()):
            yield call.design(precision, "nchw" * call.has_layout, **_with_enough_sums(call, sizes, precision.floats))
        for sizes in WITH_REMAINDER.get(call.key, ()):
            yield call.design(precision, "nhwc" * call.has_layout, **sizes)


def _with_enough_sums(call: SizedCall, sizes: Mapping[str, int], data_type: str) -> dict[str, int]:
    """Return the sizes of a long reduction with so many rows that every term is non-zero in one of them.

    A matrix product has sums to spare, since they number its rows times its columns. In `reduceProduct` every factor
    counts, by its sign.
    """
    traits = OPERATORS[call.operator].traits
    if traits.factors or traits.states or call.operator == "reduceProduct":
        return dict(sizes)
    terms = (EXACT_TERMS if call.operator in _ADDS_EXACTLY else ROUNDED_TERMS)[data_type]
    terms = inner_terms(data_type) if call.operator in _INNER_SUMS else terms
    role = "rows" if "rows" in sizes else "channels"
    return {**sizes, role: ceil_div(LONGEST_SUM, terms * call.sizes.get("batch", 1)) | 1}


def _model_layers(precision: Precision) -> Iterator[Design]:
    """Yield the convolutions and matrix products of real models, with their epilogues, each in one layout."""
    for design in (*vision.designs(), *transformers.designs()):
        if design.precision is FLOAT16 and isinstance(layer := design.build, Convolution | Product):
            layout = "nhwc" if layer.epilogue else "nchw"
            if design.layout in ("", layout) and "layerNorm" not in layer.epilogue:  # that sum would be dense
                yield replace(design, precision=precision, build=_with_enough_rows(layer, precision.floats))


def _with_enough_rows(layer: Convolution | Product, data_type: str) -> Convolution | Product:
    """Return a layer with so many images or rows that every term is non-zero in some sum, as few as each sum has."""
    if len(layer.operators) == 1:  # it adds many terms exactly
        return layer
    # Only three in four columns count, since a relu may hide the others.
    if isinstance(layer, Product):
        needed = ceil_div(4 * layer.inner, 3 * layer.columns * ROUNDED_TERMS[data_type])
        return replace(layer, rows=max(layer.rows, needed))
    terms = layer.channels // layer.groups * layer.window[0] * layer.window[1]
    return replace(layer, batch=max(layer.batch, ceil_div(4 * terms, 3 * layer.outputs * ROUNDED_TERMS[data_type])))

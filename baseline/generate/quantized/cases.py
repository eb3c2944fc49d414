"""The quantized cases: which layers the suite quantizes, and with which schemes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ...fixtures.case import Case
from ...fixtures.making import tracked_case
from ...ops import OPERATORS
from ...ops.traits import Kind
from ..drafts import Draft
from ..draw import Recipe
from ..sketch import Sketch
from ..sweeps import Subject
from .converting import Scheme, add_quantized_layer

SCHEMES = {
    "u8-s8": Scheme(),
    "s8-s8": Scheme(activations="int8"),
    "u8-u8": Scheme(weights="uint8"),
    "s8-u8": Scheme(activations="int8", weights="uint8", zero_points="nonzero"),
    "u8-s8 per-channel": Scheme(scales="channel"),
    "s8-s8 per-channel relu": Scheme(activations="int8", scales="channel", result="relu"),
    "s8-s8 zero-points-0 no-bias": Scheme(activations="int8", zero_points="zero", bias="absent"),
    "u8-s8 zero-points-0 saturated": Scheme(zero_points="zero", result="saturated"),
    "u8-s8 per-channel zero-points float-result": Scheme(scales="channel", zero_points="nonzero", result="float"),
    "u8-s8 float-bias": Scheme(bias="float"),
    "u8-s8 ends": Scheme(values="ends"),
    "u8-s8 ends float-result": Scheme(values="ends", result="float"),
    "u8-s8 rescaled-bias": Scheme(bias="rescaled"),
    "s8-s8 inside-a-model": Scheme(activations="int8", is_inside_a_model=True),
    "s8-s8 per-channel inside-a-model": Scheme(activations="int8", scales="channel", is_inside_a_model=True),
    "s8-s8 ends": Scheme(activations="int8", values="ends"),
}

_IMAGE = {"batches": 1, "channels": 4, "height": 3, "width": 4, "outputs": 3}
_MATRICES = {"rows": 3, "inner": 18, "columns": 4}
_CHANNELS_LAST = {"inputLayout": "nhwc", "filterLayout": "ohwi"}
_DEPTHWISE = {"window": "3x3", "padding": "even", "groups": "depthwise"}
_WITHOUT_OUTPUTS = {role: size for role, size in _IMAGE.items() if role != "outputs"}
# The sizes and choices of each product's usual forms.
FORMS: dict[str, dict[str, tuple[Mapping[str, int], Mapping[str, Any]]]] = {
    "conv2d": {
        "3x3": (_IMAGE, {"window": "3x3", "padding": "even"}),
        "3x3-strided-nhwc": (_IMAGE, {"window": "3x3", "padding": "same", "strides": "even", **_CHANNELS_LAST}),
        "1x1": (_IMAGE | {"channels": 9}, {"window": "1x1"}),
        "1x1-nhwc": (_IMAGE | {"channels": 9}, {"window": "1x1", **_CHANNELS_LAST}),
        "depthwise": (_WITHOUT_OUTPUTS, _DEPTHWISE),
        "depthwise-nhwc": (_WITHOUT_OUTPUTS, {**_DEPTHWISE, "inputLayout": "nhwc", "filterLayout": "ihwo"}),
    },
    "convTranspose2d": {
        "strided": (_IMAGE | {"height": 2, "width": 2}, {"strides": "even"}),
        "nhwc": (_IMAGE | {"height": 2, "width": 2}, _CHANNELS_LAST),
    },
    "matmul": {"matrices": (_MATRICES, {}), "batched": (_MATRICES, {"broadcast": "scalar"})},
    "gemm": {
        "plain": (_MATRICES, {}),
        "b-transposed": (_MATRICES, {"bTranspose": True}),
        "a-transposed": (_MATRICES, {"aTranspose": True}),
        "alpha": (_MATRICES, {"alpha": 2.6}),
        "beta": (_MATRICES, {"beta": -0.4}),
    },
}
# Converters give their result the input's scale.
_KEEPING_THE_SCALE = ("maxPool2d", "averagePool2d", "resample2d", "reduceMax", "reduceMin")
# Choices under which the call is not a no-op, and its results need rounding.
_WORKING = {"mode": "linear", "ratio": "double", "padding": "last", "permutation": "rotated", "inputs": "two"}


def quantized_drafts(operator: str) -> Iterator[Draft]:
    """Yield a `Draft` for each quantized case of the operator. A product gets all `SCHEMES`, and others just one."""
    for form in FORMS.get(operator, ()):
        for title, scheme in SCHEMES.items():
            name = f"{operator} {scheme.activations} graph quantized {form} {title}"
            yield Draft(name, partial(_case, layer_recipe(operator, form), scheme))
    if operator not in FORMS and is_quantizable(operator):
        for data_type in ("uint8", "int8"):
            scheme = usual_scheme(operator, data_type)
            yield Draft(f"{operator} {data_type} graph quantized", partial(_case, layer_recipe(operator), scheme))
        yield from _reductions(operator)


def _reductions(operator: str) -> Iterator[Draft]:
    """Yield quantized reductions over several sets of axes, since integer kernels often assume an image's axes."""
    if {"axes", "keepDimensions"} <= Subject(operator).choices.keys():
        for axes, keeps in product(("trailing", "leading", "apart"), (False, True)):
            choices = {"axes": axes, "keepDimensions": keeps}
            recipe = replace(layer_recipe(operator), shape=(2, 3, 2, 3), choices=choices)
            name = f"{operator} int8 graph quantized axes={axes} keepDimensions={str(keeps).lower()}"
            yield Draft(name, partial(_case, recipe, usual_scheme(operator, "int8")))


def is_quantizable(operator: str) -> bool:
    """Return whether the operator takes float32 and gives a single float32 result."""
    record = OPERATORS[operator]
    output = record.limits.get("output")
    same_type = output is not None and output.data_type_of == record.primary_input
    return same_type and "float32" in record.limits[record.primary_input].data_types and not record.traits.states


def usual_scheme(operator: str, data_type: str) -> Scheme:
    """Return the scheme that converters use for the operator. One that only selects values keeps the input's scale."""
    keeps_scale = OPERATORS[operator].traits.kind is Kind.MOVEMENT or operator in _KEEPING_THE_SCALE
    return Scheme(activations=data_type, result="same" if keeps_scale else "requantized")


def layer_recipe(operator: str, form: str = "") -> Recipe:
    """Return the case recipe of the float call to quantize. For a product, `form` is one of its `FORMS`."""
    subject = Subject(operator)
    if operator not in FORMS:
        choices = subject.usual_choices(**_WORKING) | {"constants": "weights"}
        return subject.recipe(rank=subject.nearest_rank(3), plain=True, choices=choices)
    sizes, form_choices = FORMS[operator][form or next(iter(FORMS[operator]))]
    choices = {**subject.offered(bias=True, c="vector"), **form_choices, "constants": "weights"}
    return subject.recipe(rank=3 if form == "batched" else subject.base.rank, plain=True, sizes=sizes, choices=choices)


def _case(recipe: Recipe, scheme: Scheme, name: str, seed: str) -> Case:
    sketch = Sketch(seed, chained=True)
    add_quantized_layer(sketch, recipe, scheme)
    return tracked_case(name, sketch.graph(), sketch.tracker, tags=["graph", "quantized"])

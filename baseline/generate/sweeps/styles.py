"""Sweeps over styles of test data, such as infinities or near ties, on short axes and on long ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from ...core.data_types import TYPES, is_float
from ..covering import each_value
from ..draw import Recipe
from .subject import Subject

_LISTED = ("landmarks", "moderate", "halves", "tails")  # these draw from a list, and need a shape that holds all of it
_COMMON_TYPES = ("float32", "int32")
# The longest axis that an operator gets in float16. On longer ones, the error bound of a float16 sum admits anything.
_MAX_FLOAT16_LENGTH = {
    **dict.fromkeys(("reduceMax", "reduceMin", "argMax", "argMin", "maxPool2d"), math.inf),
    **dict.fromkeys(("softmax", "reduceLogSumExp"), 259),
}


def each_style(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes for each of the operator's styles of test data, in each data type that it suits."""
    for data_type, typing in product(subject.data_types, subject.typings()):
        for style, advisory in _styles_in(subject, data_type).items():
            yield from _styled(subject, data_type, typing, style, advisory)


def each_style_at_length(subject: Subject, length: int) -> Iterator[Recipe]:
    """Yield a case recipe for each style of test data on a long axis, where kernels may change algorithm."""
    family = subject.family
    shape = (2, length) if family.positional else (length,)
    fields: dict[str, Any] = dict(family.long_input(length)) if family.long_input else {"shape": shape}
    fields["choices"] = {**family.real_work, **subject.usual_choices(), **fields.get("choices", {})}
    for data_type in subject.data_types:
        for style, advisory in _long_styles(subject, data_type, length).items():
            yield subject.recipe(data_type=data_type, values=style, advisory=advisory, plain=True, **fields)


def _long_styles(subject: Subject, data_type: str, length: int) -> dict[str, str]:
    """Return the styles of test data that a long axis gets in this type, each with its advisory reason."""
    styles = _styles_in(subject, data_type)
    if subject.reduces and "nans" in styles:  # among many NaNs, a later one would make up for one that is lost
        styles["one-nan"] = styles.pop("nans")
    if "minus-infinities" in styles:
        styles["masked-start"] = ""
    if data_type in _COMMON_TYPES or (data_type == "float16" and length <= _MAX_FLOAT16_LENGTH.get(subject.name, 0)):
        return styles
    return {"wide": ""} if data_type == "int64" and "wide" in styles else {}


def _styles_in(subject: Subject, data_type: str) -> dict[str, str]:
    """Return the operator's styles of test data for this data type, each with its advisory reason."""
    listed = subject.family.styles if is_float(data_type) else subject.family.integer_styles
    return {style: advisory for style, advisory in listed.items() if _suits(style, data_type, advisory)}


def _suits(style: str, data_type: str, advisory: str) -> bool:
    """Return whether a style of test data is used in this data type."""
    if advisory or style == "positive":
        return data_type in _COMMON_TYPES
    return {"negative": TYPES[data_type].is_signed, "high-bits": TYPES[data_type].bits > 8}.get(style, True)


def _styled(subject: Subject, data_type: str, typing: Mapping[str, Any], style: str, advisory: str) -> Iterator[Recipe]:
    """Yield the case recipes of one style of test data in one data type."""
    shape = None if not subject.takes_any_shape else (6, 6) if style in _LISTED else (3, 4)
    styled = subject.recipe(data_type=data_type, shape=shape, values=style)
    choices = {**subject.usual_choices(), **typing}
    if advisory:
        yield replace(styled, choices=choices, advisory=advisory, plain=not subject.takes_any_shape)
        return
    yield replace(styled, choices=choices)
    # Kernels have another code path for an outer axis or default options.
    if data_type == "float32" and subject.family.positional:
        other_axis = subject.offered(axis="first", axes="first")
        if other_axis or not subject.takes_any_shape:
            yield replace(styled, choices={**subject.usual_choices(), **other_axis, **typing}, plain=True)
    if style in ("wide", "infinities") and not typing:
        yield from _other_code_paths(subject, styled)


def _other_code_paths(subject: Subject, styled: Recipe) -> Iterator[Recipe]:
    """Yield case recipes that send hard values down other code paths: constant folding, scalars, and each option."""
    if styled.values == "wide" and styled.data_type in ("int32", "int64", "uint64"):
        yield replace(styled, choices=subject.usual_choices() | {"constants": "all"})
    if "swap" in subject.choices:
        if styled.data_type in ("float32", "int32", "int64", "uint32"):
            yield replace(styled, choices={"broadcast": "scalar"})
    elif (styled.values, styled.data_type) in (("infinities", "float32"), ("wide", "int64")):
        first_values = {key: values[:5] for key, values in subject.choices.items()}
        yield from (replace(styled, choices=row) for row in each_value(first_values))

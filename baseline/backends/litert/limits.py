"""Telling a limit of LiteRT's kernels from a fault, by the text of an error."""

import re

from ...support.errors import Unsupported
from .model import Model

# LiteRT's errors have no codes, so these messages identify a kernel's limit on data type or rank.
_LIMIT_MESSAGE = re.compile(
    "|".join(
        [
            r"not (currently |yet )?supported|unsupported|(does not|doesn't) support",
            r"only supports?\b|only .* supported",
            r"type (==|!=) kTfLite|is_supported_type|Cannot set tensor.*INT4|type is \w+, requires",
            r"NumDimensions\(\S+\) <= |dims <= \S*Max",
        ]
    ),
    re.IGNORECASE,
)

# These builtins give no reason when they lack a data type. Their failure is a fault only for the types listed below.
_UNEXPLAINED_FAILURE = re.compile(r"Node number (\d+) \((MIRROR_PAD|SUM|MEAN|REDUCE_\w+)\) failed to (prepare|invoke)")
_TYPES_WITH_KERNELS = ("float32", "int32", "int64", "int8", "uint8", "bool")


def decline_if_limit(message: str, model: Model) -> None:
    """Raise Unsupported if an error message from the engine means that it lacks a data type or rank."""
    if _LIMIT_MESSAGE.search(message):
        raise Unsupported(message) from None
    if refusal := _UNEXPLAINED_FAILURE.match(message):
        data_type = model.tensors[model.operations[int(refusal[1])].inputs[0]]["type"]
        if data_type not in _TYPES_WITH_KERNELS:
            raise Unsupported(f"{refusal[2]} has no {data_type} kernel: {message}") from None

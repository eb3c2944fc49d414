"""How the test generators call the matrix products, GRU and LSTM."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...accuracy.expected import PEEPHOLE
from ...ops import OPERATORS
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Settings
from ..values import Domain
from .common import BROADCASTS, EVERY_BROADCAST, FLAG, PRESENT, broadcast_pair

_PRODUCTS = {"wide": "", "large": "", "negative": "", "small-whole": "", "zeros": "", "infinities": "", "nans": "nan"}
_SIZES = ("rows", "inner", "columns")
_FACTORS = {"": Domain(reach=0.3)}
_TILES = [{"sizes": dict(zip(_SIZES, sizes))} for sizes in ((8, 8, 8), (17, 9, 19), (9, 33, 5), (1, 1031, 1))]


def _long_inner(length: int) -> dict[str, Any]:
    return {"sizes": {"rows": 2, "inner": length}}


def _matmul(draw: Draw) -> None:
    big = draw.rank > 4
    rows, inner, columns = (draw.size(role, *((2, 3) if big else (2, 3, 4, 5))) for role in _SIZES)
    batch = draw.shape[:-2]
    if draw.given is None and draw.recipe.form == "thin" and draw.rank > 3:
        batch = (2, *batch[1:-1], max(batch[-1], 2))
    first, second = broadcast_pair(draw, batch, draw["broadcast"])
    if draw["swap"]:
        inner = draw.primary_input((*first, inner, columns), parameter="b")[-2]
        draw.operand("a", (*second, rows, inner))
    else:
        inner = draw.primary_input((*first, rows, inner))[-1]
        draw.operand("b", (*second, inner, columns))


FAMILIES["matmul"] = Family(
    _matmul,
    {"broadcast": BROADCASTS, "swap": PRESENT},
    _SIZES,
    _FACTORS,
    _PRODUCTS,
    positional=False,
    extras=[
        *_TILES,
        {"values": "one-infinity", "sizes": {"rows": 4, "inner": 5, "columns": 3}, "plain": True},
        {"data_type": "float16", "values": "small-whole", "sizes": {"inner": 131}},
        *({**extra, "shape": (2, 3, 2, 2, 3)} for extra in EVERY_BROADCAST[1::2]),
    ],
    real_work={"broadcast": "both"},
    long_input=_long_inner,
)


def _gemm(draw: Draw) -> None:
    rows, inner, columns = (draw.size(role, 2, 3, 4, 5) for role in _SIZES)
    order = -1 if draw["aTranspose"] else 1
    rows, inner = draw.primary_input((rows, inner)[::order])[::order]
    draw.operand("b", (inner, columns)[:: -1 if draw["bTranspose"] else 1])
    shapes = {"scalar": (), "one": (1,), "vector": (columns,), "row": (1, columns), "column": (rows, 1)}
    draw.optional("c", shapes.get(draw["c"], (rows, columns)))


FAMILIES["gemm"] = Family(
    _gemm,
    {
        "c": (None, "scalar", "one", "vector", "row", "column", "full"),
        "alpha": (None, 0, 1, -0.7, 2.6),
        "beta": (None, 0, 1, -0.4, 1.8),
        "aTranspose": FLAG,
        "bTranspose": FLAG,
    },
    _SIZES,
    _FACTORS,
    _PRODUCTS | {"infinities": "infinity-times-zero"},
    extras=[
        *_TILES,
        {"values": "one-infinity", "sizes": {"rows": 4, "inner": 5, "columns": 3}, "plain": True},
        *(  # a size of 1 makes a transposed operand a vector, which takes another kernel
            {"sizes": {role: 1}, "choices": {option: True}, "plain": True}
            for role in _SIZES
            for option in ("aTranspose", "bTranspose")
        ),
    ],
    real_work={"alpha": None},
    long_input=_long_inner,
)


def _recurrent(draw: Draw) -> None:
    is_cell, gates = not draw.operator.traits.sequential_steps, len(draw.operator.parameters["layout"].default)
    hidden = min(draw.size("hidden", 2, 3), 17)
    shape = (draw.size("batches", 1, 2, 3), draw.size("features", 2, 3, 4))
    *steps, batches, features = draw.primary_input(shape if is_cell else (min(draw.size("steps", 2, 3), 35), *shape))
    leading = [] if is_cell else [2 if draw["direction"] == "both" else 1]
    # Small enough that gates do not saturate, and that errors do not grow from step to step.
    for parameter, width in (("weight", features), ("recurrentWeight", hidden)):
        size, count = min(0.9, 2.5 / width + 0.03), (leading or [1])[0] * gates * hidden * width
        draw.operand(
            parameter, [*leading, gates * hidden, width], draw.values(parameter, count, domain=Domain(-size, size))
        )
    shapes = {"bias": [gates * hidden], "recurrentBias": [gates * hidden]}
    for parameter in draw.operator.operands[3:]:
        if parameter == "peepholeWeight":
            _peepholes(draw, leading, hidden)
        else:
            add = draw.optional if draw.operator.parameters[parameter].is_option else draw.operand
            add(parameter, [*leading, *shapes.get(parameter, [batches, hidden])])
    draw.set(hiddenSize=hidden, activations=draw["activations"] and draw["activations"].split("+"))
    if steps:
        draw.set(steps=steps[0])


def _peepholes(draw: Draw, leading: list[int], hidden: int) -> None:
    """Set an LSTM's peephole weights.

    The spec does not say which cell state the output gate's peephole reads, so it is zero except in advisory cases.
    """
    if draw["peepholeWeight"]:
        gates = np.reshape(draw.values("peepholeWeight", math.prod(leading) * 3 * hidden), (-1, 3, hidden))
        if draw.recipe.advisory != PEEPHOLE:
            gates[:, "iof".index("o")] = 0
        draw.operand("peepholeWeight", [*leading, 3 * hidden], gates.ravel().tolist())


_OUTPUT_PEEPHOLES: list[dict[str, Any]] = [
    {"data_type": data_type, "plain": True, "choices": {"peepholeWeight": True, "layout": layout}, "advisory": PEEPHOLE}
    for data_type, layout in (("float32", None), ("float32", "ifgo"), ("float16", None))
]
_GRU = {
    "resetAfter": FLAG,
    "layout": (None, "zrn", "rzn"),
    "activations": (None, "sigmoid+tanh", "tanh+relu", "relu+sigmoid"),
}
_LSTM = {
    "peepholeWeight": PRESENT,
    "layout": (None, "iofg", "ifgo"),
    "activations": (None, "sigmoid+tanh+tanh", "sigmoid+relu+tanh", "tanh+sigmoid+relu", "relu+tanh+sigmoid"),
}
_UNROLLED = {"initialHiddenState": PRESENT, "returnSequence": FLAG, "direction": (None, "forward", "backward", "both")}
for _name, _choices in (
    ("gruCell", _GRU),
    ("lstmCell", _LSTM),
    ("gru", _GRU | _UNROLLED),
    ("lstm", _LSTM | _UNROLLED | {"initialCellState": PRESENT}),
):
    FAMILIES[_name] = Family(
        _recurrent,
        {"bias": PRESENT, "recurrentBias": PRESENT, **_choices},
        ("batches", "features", "hidden", *(["steps"] if "direction" in _choices else [])),
        {"": Domain(-1, 1), "input": Domain(-2, 2)},
        {"large": "", "zeros": ""},
        unstyled=[name for name in OPERATORS[_name].operands if name not in ("input", "cellState", "initialCellState")],
        extras=[
            {"values": "moderate", "choices": {"activations": None}},
            *(_OUTPUT_PEEPHOLES if "peepholeWeight" in _choices else []),
        ],
        long_input=lambda length: {"sizes": {"features": length}},
    )


def _times_weights(x: Value, *, is_batched: bool = False) -> Value:
    *batch, _, inner = x.shape
    weights = x.builder.weights(*(batch if is_batched else ()), inner, x.new_size(6), terms=inner)
    return replace(x @ weights, layout="nhwc")  # its channels are its columns


def _linear_layer(x: Value, c: str = "vector", **options: Any) -> Arguments:
    """Return the arguments of `gemm` with weights of its own. `c` names the addend's shape, or is "" for none."""
    rows, inner = x.shape[:: -1 if options.get("aTranspose") else 1]
    columns, order = x.new_size(6), -1 if options.get("bTranspose") else 1
    weights = x.builder.weights(*(inner, columns)[::order], terms=inner)
    shapes = {"vector": (columns,), "column": (rows, 1), "whole": (rows, columns)}
    return {"b": weights, "c": x.builder.weights(*shapes[c]) if c else None, **options}


SETTINGS["matmul"] = Settings(
    "product",
    {
        "": _times_weights,
        "batched": partial(_times_weights, is_batched=True),
        "from-left": lambda x: {"a": x.builder.weights(x.new_size(6), x.shape[-2], terms=x.shape[-2]), "b": x},
    },
    leads=True,
)
SETTINGS["gemm"] = Settings(
    "product",
    {
        "": partial(_linear_layer, bTranspose=True),
        "alpha": partial(_linear_layer, alpha=-0.7),
        "beta": partial(_linear_layer, beta=1.8),
        "no-bias": partial(_linear_layer, c="", alpha=-0.7, beta=1.8),
        "transposed": partial(_linear_layer, c="column", aTranspose=True),
        "whole-bias": partial(_linear_layer, c="whole"),
        "as-bias": lambda x: {"a": x.builder.input(x.shape[0], 3), "b": x.builder.weights(3, x.shape[1]), "c": x},
    },
)

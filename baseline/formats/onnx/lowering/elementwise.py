"""Lowerings of element-wise arithmetic, activations and logic to ONNX."""

import math
from functools import partial

from ....core.data_types import cast_number
from ..names import ELEMENTWISE, LOGICAL, PREDICATES, WITH_COEFFICIENTS
from .model import Call, Lowering, Model


def _operands(call: Call) -> list[str]:
    return [call[parameter] for parameter in call.node.operator.operands]


def _direct(operator: str, model: Model, call: Call) -> str:
    return model.add(operator, *_operands(call))


def _predicate(operator: str, model: Model, call: Call) -> str:
    return model.cast(_direct(operator, model, call), "uint8")


def _not_equal(model: Model, call: Call) -> str:
    return model.cast(model.add("Not", _direct("Equal", model, call)), "uint8")


def _logical(operator: str, model: Model, call: Call) -> str:
    return model.cast(model.add(operator, *(model.cast(value, "bool") for value in _operands(call))), "uint8")


def _where(model: Model, call: Call) -> str:
    return model.add("Where", model.cast(call["condition"], "bool"), call["trueValue"], call["falseValue"])


def _with_coefficients(operator: str, model: Model, call: Call) -> str:
    """Lower an activation whose float options become attributes of the same names."""
    options = [option for option in ("alpha", "beta") if option in call.node.operator.parameters]
    return model.add(operator, call["input"], **{option: call.number(option) for option in options})


def _linear(model: Model, call: Call) -> str:
    alpha, beta = (model.constant(call.number(option), call.output.data_type) for option in ("alpha", "beta"))
    return model.add("Add", model.add("Mul", call["input"], alpha), beta)


def _gelu(model: Model, call: Call) -> str:
    x = call["input"]
    if model.opset >= 20:
        return model.add("Gelu", x)
    root, one, half = (model.constant(number, call.output.data_type) for number in (math.sqrt(2), 1, 0.5))
    # This is the form that exporters write and optimizers look for. Halving first cannot overflow.
    halved, erf = model.add("Mul", x, half), model.add("Erf", model.add("Div", x, root))
    return model.add("Mul", halved, model.add("Add", erf, one))


def _hard_swish(model: Model, call: Call) -> str:
    x = call["input"]
    if model.opset >= 14:
        return model.add("HardSwish", x)
    return model.add("Mul", x, model.add("HardSigmoid", x, alpha=1 / 6, beta=0.5))


def _clamp(model: Model, call: Call) -> str:
    data_type = call.output.data_type

    def bound(option: str, unlimited: float) -> str:
        # Clip's own defaults are the largest finite numbers, which would limit an infinity.
        number = unlimited if call[option] is None else call[option]
        cast = cast_number(number, data_type)
        return model.constant(unlimited if math.isnan(cast) else cast, data_type)

    return model.add("Clip", call["input"], bound("minValue", -math.inf), bound("maxValue", math.inf))


def _prelu(model: Model, call: Call) -> str:
    input = call["input"]
    if call.tensor().shape != call.output.shape:  # PRelu broadcasts only the slope
        input = model.add("Expand", input, model.constant(call.output.shape))
    return model.add("PRelu", input, call["slope"])


LOWERINGS: dict[str, Lowering] = {
    **{name: partial(_direct, operator) for name, operator in ELEMENTWISE.items()},
    **{name: partial(_predicate, operator) for name, operator in PREDICATES.items()},
    **{name: partial(_logical, operator) for name, operator in LOGICAL.items()},
    **{name: partial(_with_coefficients, operator) for name, operator in WITH_COEFFICIENTS.items()},
    "cast": lambda model, call: model.cast(call["input"], call["dataType"]),
    "clamp": _clamp,
    "gelu": _gelu,
    "hardSwish": _hard_swish,
    "linear": _linear,
    "notEqual": _not_equal,
    "prelu": _prelu,
    "where": _where,
}

"""Computing in float32 the float16 operators that take several LiteRT builtins."""

from dataclasses import replace

from .model import Call, Lowering, Model, Value


def in_float32(lower: Lowering) -> Lowering:
    """Return a lowering that casts float16 operands to float32, applies `lower`, and casts the results back.

    In float16, the intermediate results would round or overflow, and LiteRT would be blamed for the adapter's steps. Do
    not use this for an operator with a single builtin, since it would hide that builtin's float16 kernel.
    """

    def lower_in_float32(model: Model, call: Call) -> Value | list[Value]:
        operands = {name: call.values[name] for _, name in call.node.operands()}
        wide = {name: model.cast(value, "float32") for name, value in operands.items() if value.data_type == "float16"}
        result = lower(model, replace(call, values=operands | wide))
        return [model.cast(each, call.output.data_type) for each in ([result] if isinstance(result, Value) else result)]

    return lower_in_float32

"""Correct graph optimizations, which change only rounding errors."""

from collections.abc import Iterator

import numpy as np

from .arrays import Array, along, cast_number, widen
from .program import Instruction, Program


def optimize(program: Program) -> None:
    """Fold batch normalizations into convolutions, and merge chains of constant additions or multiplications."""
    for convolution, normalization in foldable_normalizations(program):
        fold_normalization(program, convolution, normalization)
    merge_constants(program, "add", np.add)
    merge_constants(program, "mul", np.multiply)


def foldable_normalizations(program: Program) -> Iterator[tuple[Instruction, Instruction]]:
    """Yield each `conv2d` with a following `batchNormalization` that can be folded into it.

    The weights may be inputs as well as constants, because this backend optimizes after it has the input data.
    """
    for convolution, normalization in program.chains("conv2d", "batchNormalization"):
        known = all(name in program.values for name in convolution.reads[1:] + normalization.reads[1:])
        if known and normalization.options["axis"] == convolution.options["inputLayout"].index("c"):
            yield convolution, normalization


def fold_normalization(program: Program, convolution: Instruction, normalization: Instruction) -> None:
    """Replace the normalization with a copy of the convolution that has a rescaled filter and bias."""

    def value(step: Instruction, parameter: str, default: float = 0) -> Array:
        name = step.operands[parameter]
        return np.float32(default) if name is None else widen(program.values[name])

    output = normalization.outputs[0]
    epsilon = cast_number(normalization.options["epsilon"], program.descriptors[output].dtype)
    factor = value(normalization, "scale", 1) / np.sqrt(value(normalization, "variance") + epsilon)
    weights = value(convolution, "filter") * along(factor, [convolution.options["filterLayout"].index("o")], 4)
    bias = (value(convolution, "bias") - value(normalization, "mean")) * factor + value(normalization, "bias")
    if np.isfinite(weights).all() and np.isfinite(bias).all():
        folded = {"filter": program.add_constant(weights, output), "bias": program.add_constant(bias, output)}
        normalization.replace_with("conv2d", convolution.operands | folded, **convolution.options)


def merge_constants(program: Program, name: str, combine: np.ufunc) -> None:
    """Rewrite (x + c) + d as x + (c + d) for constants c and d, or the same for multiplication."""
    chains: dict[str, tuple[str, Array]] = {}
    for step in program.steps:
        if step.name != name:
            continue
        variable, constant = sorted(step.reads, key=program.constants.__contains__)
        if constant not in program.constants:
            continue
        value = widen(program.values[constant])
        if variable in chains:
            source, earlier = chains[variable]
            if _is_normal(merged := combine(earlier, value)):
                variable, value = source, merged
                step.operands = {"a": source, "b": program.add_constant(merged, constant)}
        chains[step.outputs[0]] = variable, value


def _is_normal(values: Array) -> bool:
    """Return whether the values are integers or normal floats, and so have not overflowed or underflowed."""
    return values.dtype.kind != "f" or bool((np.isfinite(values) & (abs(values) >= np.finfo("f4").tiny)).all())

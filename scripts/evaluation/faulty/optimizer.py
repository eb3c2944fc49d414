"""Rewrites that change only rounding, which a backend is free to make."""

from collections.abc import Iterator

import numpy as np

from .arrays import Array, along, cast_number, widen
from .program import Instruction, Program


def optimize(program: Program) -> None:
    for convolution, normalization in foldable_normalizations(program):
        fold_normalization(program, convolution, normalization)
    merge_constants(program, "add", np.add)
    merge_constants(program, "mul", np.multiply)


def foldable_normalizations(program: Program) -> Iterator[tuple[Instruction, Instruction]]:
    """Weights need not be constants, since this engine compiles when it has the inputs."""
    for convolution, normalization in program.chains("conv2d", "batchNormalization"):
        known = all(name in program.values for name in convolution.reads[1:] + normalization.reads[1:])
        if known and normalization.options["axis"] == convolution.options["inputLayout"].index("c"):
            yield convolution, normalization


def fold_normalization(program: Program, convolution: Instruction, normalization: Instruction) -> None:
    """Turn the normalization into a convolution with rescaled weights."""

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
        normalization.become("conv2d", convolution.operands | folded, **convolution.options)


def merge_constants(program: Program, name: str, combine: np.ufunc) -> None:
    """(x + c) + d becomes x + (c + d), and likewise for products."""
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
    """A merged constant that overflowed or underflowed would change more than rounding."""
    return values.dtype.kind != "f" or bool((np.isfinite(values) & (abs(values) >= np.finfo("f4").tiny)).all())

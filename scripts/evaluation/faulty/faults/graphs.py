"""Faults in graph optimization. Only a graph of two or more nodes can detect them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

from fault import name_and_description

from ..front_end import TABLE
from ..optimizer import fold_normalization, foldable_normalizations
from ..program import Instruction, Program
from .helpers import ARITHMETIC
from .registry import Rewrite, SeededFault, register

PairRewrite = Callable[[Program, Instruction, Instruction], None]

ACTIVATIONS = "relu clamp sigmoid tanh leakyRelu elu hardSigmoid hardSwish gelu softplus softsign linear"
IN_PLACE = f"{ACTIVATIONS} {ARITHMETIC} abs neg exp log sqrt floor ceil sin cos erf reciprocal"


def rewrite(operators: str = " ".join(TABLE)) -> Callable[[Rewrite], Rewrite]:
    """Return a decorator that registers a wrong rewrite of the whole program as a fault of these operators."""

    def declare(function: Rewrite) -> Rewrite:
        name, description = name_and_description(function)
        names = frozenset(operators.split())
        register(SeededFault(name, description, names, "optimizer", rewrite=function, needs_graph=True))
        return function

    return declare


def chain(firsts: str, seconds: str) -> Callable[[PairRewrite], PairRewrite]:
    """Return a decorator that registers a wrong rewrite of each pair of nodes that `Program.chains` yields."""

    def declare(function: PairRewrite) -> PairRewrite:
        def each_pair(program: Program) -> None:
            for first, second in program.chains(firsts, seconds):
                function(program, first, second)

        each_pair.__name__, each_pair.__doc__ = function.__name__, function.__doc__
        rewrite(seconds)(each_pair)
        return function

    return declare


def _bypass(first: Instruction, second: Instruction) -> None:
    """Make the second instruction read the first one's input instead of its output."""
    second.operands[next(iter(second.operands))] = first.reads[0]


@chain("cast", "cast")
def cast_pair_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """Of two consecutive casts the first is dropped, even if it changes the values."""
    _bypass(first, second)


@chain("quantizeLinear", "dequantizeLinear")
def quantize_pair_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """`quantizeLinear` followed by `dequantizeLinear` is removed, as if it did not round."""
    second.replace_with_copy_of(first.reads[0])


@chain("dequantizeLinear", "quantizeLinear")
def requantization_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """`dequantizeLinear` followed by `quantizeLinear` to the same type is removed, even if the scales differ."""
    if program.descriptors[first.reads[0]] == program.descriptors[second.outputs[0]]:
        second.replace_with_copy_of(first.reads[0])


def _fold_padding(pad: Instruction, window: Instruction) -> None:
    """Merge a `pad` of height and width into the padding of the convolution or pool that follows it."""
    layout = window.options.get("layout") or window.options["inputLayout"]
    sides = dict(zip(layout, zip(pad.options["beginningPadding"], pad.options["endingPadding"])))
    if not any(sides["n"] + sides["c"]):
        window.options["padding"] = [a + b for a, b in zip(window.options["padding"], sides["h"] + sides["w"])]
        _bypass(pad, window)


def _pads_with_zeros(pad: Instruction) -> bool:
    return bool(pad.options["mode"] == "constant" and pad.options["value"] == 0)


@chain("pad", "maxPool2d")
def padding_folded_into_max_pool(program: Program, first: Instruction, second: Instruction) -> None:
    """A `pad` with zeros is fused into the padding of `maxPool2d`, so the zeros are ignored."""
    if _pads_with_zeros(first):
        _fold_padding(first, second)


@chain("pad", "averagePool2d")
def padding_folded_into_average_pool(program: Program, first: Instruction, second: Instruction) -> None:
    """A `pad` with zeros is fused into the padding of `averagePool2d`, so the divisor leaves the zeros out."""
    if _pads_with_zeros(first):
        _fold_padding(first, second)


@chain("pad", "conv2d")
def any_padding_folded_into_convolution(program: Program, first: Instruction, second: Instruction) -> None:
    """A `pad` is fused into the zero padding of `conv2d`, whatever its mode and value."""
    _fold_padding(first, second)


@chain("transpose", "transpose")
def transpose_pair_cancelled(program: Program, first: Instruction, second: Instruction) -> None:
    """Two transposes are removed if their permutations are equal or restore the shape, even if not inverses."""
    shape = program.descriptors[second.outputs[0]].shape
    if first.options == second.options or program.descriptors[first.reads[0]].shape == shape:
        second.replace_with("reshape", first.operands, newShape=shape)


@chain("transpose", "transpose")
def transposes_composed_backwards(program: Program, first: Instruction, second: Instruction) -> None:
    """Two transposes are merged with their permutations composed in the wrong order."""
    second.options["permutation"] = [second.options["permutation"][axis] for axis in first.options["permutation"]]
    _bypass(first, second)


@chain("transpose", "reshape")
def reshape_absorbs_transpose(program: Program, first: Instruction, second: Instruction) -> None:
    """`reshape` after `transpose` reads the data in its order before the transpose."""
    _bypass(first, second)


@chain("transpose", "matmul")
def any_transpose_folded_into_matmul(program: Program, first: Instruction, second: Instruction) -> None:
    """A `transpose` that swaps the last two axes is fused into `matmul`, losing its permutation of the batch axes."""
    *batch, rows, columns = first.options["permutation"]
    if (rows, columns) == (len(batch) + 1, len(batch)):
        first.options["permutation"] = [*sorted(batch), rows, columns]


@chain("clamp relu", "clamp")
def outer_clamp_wins(program: Program, first: Instruction, second: Instruction) -> None:
    """A `clamp` or `relu` is dropped if a `clamp` follows it."""
    _bypass(first, second)


@chain("slice", "slice")
def slices_merged_without_stride(program: Program, first: Instruction, second: Instruction) -> None:
    """Two slices are merged by adding their starts, without multiplying the second start by the first stride."""
    inner, outer = first.options, second.options
    outer["starts"] = [a + b for a, b in zip(inner["starts"], outer["starts"])]
    outer["sizes"] = [(size - 1) * stride + 1 for size, stride in zip(outer["sizes"], inner["strides"])]
    outer["strides"] = [a * b for a, b in zip(inner["strides"], outer["strides"])]
    _bypass(first, second)


@chain("pad", "pad")
def pads_merged(program: Program, first: Instruction, second: Instruction) -> None:
    """Two constant pads are merged into one that uses only the second pad's value."""
    if first.options["mode"] == second.options["mode"] == "constant":
        for side in ("beginningPadding", "endingPadding"):
            second.options[side] = [a + b for a, b in zip(first.options[side], second.options[side])]
        _bypass(first, second)


@chain("reverse", "reverse")
def reverses_merged_by_union(program: Program, first: Instruction, second: Instruction) -> None:
    """Two `reverse` nodes are merged over the union of their axes, although an axis in both should cancel."""
    second.options["axes"] = tuple({*first.options["axes"], *second.options["axes"]})
    _bypass(first, second)


@chain("linear", "linear")
def linears_merged_without_scaling_beta(program: Program, first: Instruction, second: Instruction) -> None:
    """Two `linear` nodes are merged by adding their betas, without multiplying the first by the second alpha."""
    inner, outer = first.options, second.options
    second.replace_with(
        "linear", first.operands, alpha=inner["alpha"] * outer["alpha"], beta=inner["beta"] + outer["beta"]
    )


@chain("conv2d convTranspose2d matmul gemm", ACTIVATIONS)
def activation_fused_into_shared_result(program: Program, first: Instruction, second: Instruction) -> None:
    """An activation is fused into a convolution or matrix product whose result is also needed without it."""
    program.steps.remove(second)
    program.steps.insert(program.steps.index(first) + 1, second)
    program.overwrite(first.outputs[0], second)


@rewrite("batchNormalization")
def folded_normalization_loses_epsilon(program: Program) -> None:
    """Folding `batchNormalization` into a convolution uses the default epsilon instead of the given one."""
    for convolution, normalization in foldable_normalizations(program):
        normalization.options["epsilon"] = 1e-5
        fold_normalization(program, convolution, normalization)


@rewrite("batchNormalization")
def folded_normalization_loses_bias(program: Program) -> None:
    """Folding `batchNormalization` into a convolution discards the convolution's bias."""
    for convolution, normalization in foldable_normalizations(program):
        fold_normalization(program, replace(convolution, operands=convolution.operands | {"bias": None}), normalization)


def _similar_pairs(program: Program) -> Iterator[tuple[Instruction, Instruction]]:
    """Yield each pair of instructions with the same operator, and a single output of the same type and shape."""
    for first, second in combinations(program.steps, 2):
        alike = program.descriptors[first.outputs[0]] == program.descriptors[second.outputs[0]]
        if alike and first.name == second.name and len(first.outputs) == len(second.outputs) == 1:
            yield first, second


@rewrite()
def common_subexpressions_ignore_options(program: Program) -> None:
    """Common subexpression elimination merges nodes with the same operands, even if their options differ."""
    for first, second in _similar_pairs(program):
        if first.operands == second.operands:
            second.replace_with_copy_of(first.outputs[0])


@rewrite()
def common_subexpressions_ignore_order(program: Program) -> None:
    """Common subexpression elimination merges nodes with the same operands, even in a different order."""
    for first, second in _similar_pairs(program):
        if first.options == second.options and sorted(first.reads) == sorted(second.reads):
            second.replace_with_copy_of(first.outputs[0])


def _in_place_steps(program: Program) -> Iterator[tuple[str, Instruction]]:
    """Yield (operand, instruction) for each element-wise instruction whose output fits its first operand's buffer."""
    for step in program.steps:
        operand = step.reads[0]
        fits = program.descriptors[operand] == program.descriptors[step.outputs[0]]
        if fits and step.name in IN_PLACE.split() and operand not in program.values:
            yield operand, step


@rewrite(IN_PLACE)
def in_place_on_shared_operand(program: Program) -> None:
    """An element-wise node runs in place, and overwrites an intermediate tensor that a later node still reads."""
    for operand, step in _in_place_steps(program):
        if operand not in program.outputs:
            program.overwrite(operand, step)


@rewrite(IN_PLACE)
def in_place_on_output(program: Program) -> None:
    """An element-wise node runs in place, and overwrites an operand that is also a graph output."""
    for operand, step in _in_place_steps(program):
        if not any(operand in later.reads for later in program.steps[program.steps.index(step) + 1 :]):
            program.overwrite(operand, step)


@rewrite("scatterElements scatterND")
def scatter_updates_shared_input(program: Program) -> None:
    """A scatter runs in place, and overwrites an input that a later node still reads."""
    for step in program.steps:
        if step.name.startswith("scatter"):
            program.overwrite(step.reads[0], step)


@rewrite()
def buffer_freed_after_first_use(program: Program) -> None:
    """An intermediate tensor's buffer is reused after its first reader, even if it has further readers."""
    free: list[str] = []
    for step in program.steps:
        wanted = program.descriptors[step.outputs[0]]
        if fitting := [name for name in free if program.descriptors[name] == wanted and name not in step.reads]:
            program.overwrite(fitting[-1], step)
            free = [name for name in free if name != fitting[-1]]
        free += [name for name in step.reads if name not in program.values and name not in program.outputs]

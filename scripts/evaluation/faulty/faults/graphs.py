"""Wrong optimizations, which take two or more operators to show."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

from ..front_end import TABLE
from ..optimizer import fold_normalization, foldable_normalizations
from ..program import Instruction, Program
from .model import Fault, Rewrite, name_of, register
from .tools import ARITHMETIC

PairRewrite = Callable[[Program, Instruction, Instruction], None]

ACTIVATIONS = "relu clamp sigmoid tanh leakyRelu elu hardSigmoid hardSwish gelu softplus softsign linear"
IN_PLACE = f"{ACTIVATIONS} {ARITHMETIC} abs neg exp log sqrt floor ceil sin cos erf reciprocal"


def rewrite(operators: str = " ".join(TABLE)) -> Callable[[Rewrite], Rewrite]:
    def declare(function: Rewrite) -> Rewrite:
        name, names = name_of(function), frozenset(operators.split())
        register(Fault(name, "optimizer", function.__doc__ or "", names, rewrite=function, needs_graph=True))
        return function

    return declare


def chain(firsts: str, seconds: str) -> Callable[[PairRewrite], PairRewrite]:
    """Declare a rewrite of each pair in which the second operator reads the first."""

    def declare(function: PairRewrite) -> PairRewrite:
        def each_pair(program: Program) -> None:
            for first, second in program.chains(firsts, seconds):
                function(program, first, second)

        each_pair.__name__, each_pair.__doc__ = function.__name__, function.__doc__
        rewrite(seconds)(each_pair)
        return function

    return declare


def _skip(first: Instruction, second: Instruction) -> None:
    """Let the second step read what the first one reads."""
    second.operands[next(iter(second.operands))] = first.reads[0]


@chain("cast", "cast")
def cast_pair_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """Two casts become one, although the first loses information."""
    _skip(first, second)


@chain("quantizeLinear", "dequantizeLinear")
def quantize_pair_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """Quantizing and then dequantizing is taken for the identity."""
    second.copy_from(first.reads[0])


@chain("dequantizeLinear", "quantizeLinear")
def requantization_dropped(program: Program, first: Instruction, second: Instruction) -> None:
    """Dequantizing and then quantizing to the same type is dropped, even if the scales differ."""
    if program.descriptors[first.reads[0]] == program.descriptors[second.outputs[0]]:
        second.copy_from(first.reads[0])


def _fold_padding(pad: Instruction, window: Instruction) -> None:
    layout = window.options.get("layout") or window.options["inputLayout"]
    sides = dict(zip(layout, zip(pad.options["beginningPadding"], pad.options["endingPadding"])))
    if not any(sides["n"] + sides["c"]):
        window.options["padding"] = [a + b for a, b in zip(window.options["padding"], sides["h"] + sides["w"])]
        _skip(pad, window)


def _pads_with_zeros(pad: Instruction) -> bool:
    return bool(pad.options["mode"] == "constant" and pad.options["value"] == 0)


@chain("pad", "maxPool2d")
def padding_folded_into_max_pool(program: Program, first: Instruction, second: Instruction) -> None:
    """Zero padding becomes the pool's own, which never wins the maximum."""
    if _pads_with_zeros(first):
        _fold_padding(first, second)


@chain("pad", "averagePool2d")
def padding_folded_into_average_pool(program: Program, first: Instruction, second: Instruction) -> None:
    """Zero padding becomes the pool's own, which does not count toward the divisor."""
    if _pads_with_zeros(first):
        _fold_padding(first, second)


@chain("pad", "conv2d")
def any_padding_folded_into_convolution(program: Program, first: Instruction, second: Instruction) -> None:
    """Padding becomes the convolution's own, whatever its mode and value."""
    _fold_padding(first, second)


@chain("transpose", "transpose")
def transpose_pair_cancelled(program: Program, first: Instruction, second: Instruction) -> None:
    """Two transposes cancel if their permutations are equal or restore the shape, not only if they are inverse."""
    shape = program.descriptors[second.outputs[0]].shape
    if first.options == second.options or program.descriptors[first.reads[0]].shape == shape:
        second.become("reshape", first.operands, newShape=shape)


@chain("transpose", "transpose")
def transposes_composed_backwards(program: Program, first: Instruction, second: Instruction) -> None:
    """Two permutations are composed in the wrong order."""
    second.options["permutation"] = [second.options["permutation"][axis] for axis in first.options["permutation"]]
    _skip(first, second)


@chain("transpose", "reshape")
def reshape_absorbs_transpose(program: Program, first: Instruction, second: Instruction) -> None:
    """A transpose is a strided view, and reshape reads the buffer beneath it."""
    _skip(first, second)


@chain("transpose", "matmul")
def any_transpose_folded_into_matmul(program: Program, first: Instruction, second: Instruction) -> None:
    """A transpose of the last two axes becomes a flag, and what it did to batch axes is lost."""
    *batch, rows, columns = first.options["permutation"]
    if (rows, columns) == (len(batch) + 1, len(batch)):
        first.options["permutation"] = [*sorted(batch), rows, columns]


@chain("clamp relu", "clamp")
def outer_clamp_wins(program: Program, first: Instruction, second: Instruction) -> None:
    """Of two clamps in a row only the second is kept."""
    _skip(first, second)


@chain("slice", "slice")
def slices_merged_without_stride(program: Program, first: Instruction, second: Instruction) -> None:
    """Merging two slices adds their starts, without scaling the second by the first's stride."""
    inner, outer = first.options, second.options
    outer["starts"] = [a + b for a, b in zip(inner["starts"], outer["starts"])]
    outer["sizes"] = [(size - 1) * stride + 1 for size, stride in zip(outer["sizes"], inner["strides"])]
    outer["strides"] = [a * b for a, b in zip(inner["strides"], outer["strides"])]
    _skip(first, second)


@chain("pad", "pad")
def pads_merged(program: Program, first: Instruction, second: Instruction) -> None:
    """Two constant pads become one with the second's value."""
    if first.options["mode"] == second.options["mode"] == "constant":
        for side in ("beginningPadding", "endingPadding"):
            second.options[side] = [a + b for a, b in zip(first.options[side], second.options[side])]
        _skip(first, second)


@chain("reverse", "reverse")
def reverses_merged_by_union(program: Program, first: Instruction, second: Instruction) -> None:
    """Two reversals become one over the union of their axes."""
    second.options["axes"] = tuple({*first.options["axes"], *second.options["axes"]})
    _skip(first, second)


@chain("linear", "linear")
def linears_merged_without_scaling_beta(program: Program, first: Instruction, second: Instruction) -> None:
    """Merging two linear steps adds their betas as they are."""
    inner, outer = first.options, second.options
    second.become("linear", first.operands, alpha=inner["alpha"] * outer["alpha"], beta=inner["beta"] + outer["beta"])


@chain("conv2d convTranspose2d matmul gemm", ACTIVATIONS)
def activation_fused_into_shared_result(program: Program, first: Instruction, second: Instruction) -> None:
    """An activation is fused into a product whose raw result is also used."""
    program.steps.remove(second)
    program.steps.insert(program.steps.index(first) + 1, second)
    program.overwrite(first.outputs[0], second)


@rewrite("batchNormalization")
def folded_normalization_loses_epsilon(program: Program) -> None:
    """Folding batchNormalization into a convolution uses the default epsilon."""
    for convolution, normalization in foldable_normalizations(program):
        normalization.options["epsilon"] = 1e-5
        fold_normalization(program, convolution, normalization)


@rewrite("batchNormalization")
def folded_normalization_loses_bias(program: Program) -> None:
    """Folding batchNormalization into a convolution overwrites the convolution's bias."""
    for convolution, normalization in foldable_normalizations(program):
        fold_normalization(program, replace(convolution, operands=convolution.operands | {"bias": None}), normalization)


def _twins(program: Program) -> Iterator[tuple[Instruction, Instruction]]:
    """Pairs of one operator with outputs of the same data type and shape."""
    for first, second in combinations(program.steps, 2):
        alike = program.descriptors[first.outputs[0]] == program.descriptors[second.outputs[0]]
        if alike and first.name == second.name and len(first.outputs) == len(second.outputs) == 1:
            yield first, second


@rewrite()
def common_subexpressions_ignore_options(program: Program) -> None:
    """Two calls with the same operands are merged, even if their options differ."""
    for first, second in _twins(program):
        if first.operands == second.operands:
            second.copy_from(first.outputs[0])


@rewrite()
def common_subexpressions_ignore_order(program: Program) -> None:
    """Two calls are merged if they have the same operands in any order."""
    for first, second in _twins(program):
        if first.options == second.options and sorted(first.reads) == sorted(second.reads):
            second.copy_from(first.outputs[0])


def _in_place_steps(program: Program) -> Iterator[tuple[str, Instruction]]:
    """Each element-wise step that could write over its first operand, with that operand."""
    for step in program.steps:
        operand = step.reads[0]
        fits = program.descriptors[operand] == program.descriptors[step.outputs[0]]
        if fits and step.name in IN_PLACE.split() and operand not in program.values:
            yield operand, step


@rewrite(IN_PLACE)
def in_place_on_shared_operand(program: Program) -> None:
    """An element-wise step overwrites an intermediate that a later step still reads."""
    for operand, step in _in_place_steps(program):
        if operand not in program.outputs:
            program.overwrite(operand, step)


@rewrite(IN_PLACE)
def in_place_on_output(program: Program) -> None:
    """An operand's last reader overwrites it, although it is also an output."""
    for operand, step in _in_place_steps(program):
        if not any(operand in later.reads for later in program.steps[program.steps.index(step) + 1 :]):
            program.overwrite(operand, step)


@rewrite("scatterElements scatterND")
def scatter_updates_shared_input(program: Program) -> None:
    """A scatter writes into its input, which a later step still reads."""
    for step in program.steps:
        if step.name.startswith("scatter"):
            program.overwrite(step.reads[0], step)


@rewrite()
def buffer_freed_after_first_use(program: Program) -> None:
    """An intermediate's buffer goes to the next result that fits, once it has been read once."""
    free: list[str] = []
    for step in program.steps:
        wanted = program.descriptors[step.outputs[0]]
        if fitting := [name for name in free if program.descriptors[name] == wanted and name not in step.reads]:
            program.overwrite(fitting[-1], step)
            free = [name for name in free if name != fitting[-1]]
        free += [name for name in step.reads if name not in program.values and name not in program.outputs]

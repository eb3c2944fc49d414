"""Every operator against an independent oracle: with the loop, with the grid, and with the grid on tiny tiles."""

from contextlib import contextmanager
from itertools import cycle, islice, product

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from oracle_calls import assert_same, call
from oracle_sampling import ORACLES, Draw

import baseline
from baseline.core.fast.settings import Settings, using_settings
from baseline.ops import OPERATORS

MIN_EXAMPLES = 24  # for each seed


def seeded(examples):
    """Return a decorator that runs a test on that many fixed seeds. Shrinking is off, as no seed is simpler."""
    chosen = settings(max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
    return lambda test: chosen(given(seed=st.integers(0, 2**32))(test))


def draws(name, seed, min_count, data_types=()):
    """Yield random examples for an operator, covering each rank of its first operand in these types or the spec's."""
    limits = OPERATORS[name].limits[OPERATORS[name].operands[0]]
    kinds = list(product(data_types or limits.data_types, [rank for rank in limits.ranks if rank <= 8]))
    for i, (data_type, rank) in enumerate(islice(cycle(kinds), max(len(kinds), min_count))):
        draw = Draw((seed, i), name, data_type, rank)
        with np.errstate(all="ignore"):
            example = ORACLES[name](draw)
        yield draw, example


def small_settings(draw):
    """Return random settings under which small tensors are computed as large ones are, in many tiles and chunks."""
    return Settings(
        tile_elements=draw.choice([2, 5, 16, 1000]),
        chunk_elements=draw.choice([3, 20, 1000, 1000]),
        cache_elements=draw.choice([3, 20, 1000]),
        small_array=draw.choice([2, 2, 2, 1000]),
        large_array=draw.choice([0, 0, 0, 1000]),
        cheap_sum=0,
        run_length=draw.choice([2, 1000]),
        max_looseness=draw.choice([0, 1e9]),
        matrix_side=draw.choice([1, 3]),
        max_overhang=draw.choice([1.5, 10]),
        min_swap_gain=draw.choice([1, 16]),
        max_kept_weights=draw.choice([0, 1000]),
    )


def arrays_in(values):
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, list):
            yield from arrays_in(value)


@contextmanager
def explained(example):
    """Add the example's arguments to any error that is raised in the block."""
    try:
        yield
    except Exception as error:
        error.add_note(f"arguments: {example.arguments}\noptions: {example.options}")
        raise


def test_every_operator_has_an_oracle():
    assert set(ORACLES) == set(OPERATORS)
    assert len(OPERATORS) == 98


@pytest.mark.parametrize("name", sorted(OPERATORS))
@seeded(2)
def test_operator_matches_its_oracle(name, seed):
    check_with_every_evaluator(name, draws(name, seed, MIN_EXAMPLES))


@pytest.mark.parametrize(
    ("name", "data_type"),
    [
        (name, data_type)
        for name, operator in sorted(OPERATORS.items())
        for data_type in operator.limits[operator.operands[0]].extension_types
        if "float" in data_type
    ],
)
def test_operator_matches_its_oracle_in_an_extension_float(name, data_type):
    check_with_every_evaluator(name, draws(name, 0, 8, [data_type]))


def check_with_every_evaluator(name, examples):
    for draw, example in examples:
        inputs = list(arrays_in([*example.arguments, *example.options.values()]))
        before = [array.tobytes() for array in inputs]
        with explained(example):
            outputs = call(name, example.arguments, example.options)
            for output, expected in zip(outputs, example.expected, strict=True):
                expected.check(output)
                assert type(output) is np.ndarray and output.flags.writeable and output.flags.c_contiguous
                assert not any(np.may_share_memory(output, array) for array in inputs)
            with using_settings(small_settings(draw)):
                assert_same(outputs, call(name, example.arguments, example.options))
            with baseline.evaluator("loop"):
                assert_same(outputs, call(name, example.arguments, example.options))
            assert before == [array.tobytes() for array in inputs]


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_oracle_tries_every_option_and_choice(name):
    operator, tried = OPERATORS[name], {}
    options = [p for p in operator.parameters.values() if p.is_option and p.name != "label"]
    wanted = {(p.python_name, None) for p in options}
    wanted |= {
        (p.python_name, c) for p in options if p.type != "MLOperandDataType" for c in p.choices if c != p.default
    }
    for _, example in draws(name, 0, 2 * MIN_EXAMPLES) if wanted else ():
        for key, value in example.options.items():
            words = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
            tried |= {(key, word): True for word in [None, *words]}
        if wanted <= set(tried):
            break
    assert wanted <= set(tried)


def _widened(value):
    if isinstance(value, list):
        return [_widened(item) for item in value]
    return value.astype(np.float64) if isinstance(value, np.ndarray) and value.dtype == np.float32 else value


@pytest.mark.parametrize(
    "name", [name for name, op in sorted(OPERATORS.items()) if "float32" in op.limits[op.operands[0]].data_types]
)
def test_float64_calls_agree_with_float32_and_between_evaluators(name):
    for rank in OPERATORS[name].limits[OPERATORS[name].operands[0]].ranks[:4]:
        draw = Draw(0, name, "float32", rank)
        draw.style = "plain"
        with np.errstate(all="ignore"):
            example = ORACLES[name](draw)
        arguments = _widened(list(example.arguments))
        options = {key: _widened(value) for key, value in example.options.items()}
        with explained(example):
            doubles = call(name, arguments, options)
            for double, single in zip(doubles, call(name, example.arguments, example.options), strict=True):
                assert double.dtype == (np.float64 if single.dtype == np.float32 and name != "cast" else single.dtype)
                with np.errstate(over="ignore"):  # options are cast to each type, and so differ a little
                    np.testing.assert_allclose(double.astype(single.dtype), single, rtol=1e-6, atol=1e-6)
            with baseline.evaluator("loop"):
                assert_same(doubles, call(name, arguments, options))

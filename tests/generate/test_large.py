"""The large suite's names and data, and the commands that use it."""

import hashlib
import lzma

import numpy as np
import pytest
from helpers import ROOT, invoke, validate
from hypothesis import given, settings
from hypothesis import strategies as st

from baseline.fixtures.limits import check_limits
from baseline.generate.large import designs, planned
from baseline.generate.sparse import product_masks
from baseline.generate.stream import Stream
from baseline.generate.suite import planned_cases
from baseline.ops import OPERATORS

BY_NAME = {design.name: design for design in designs()}


def digest(parts):
    """Return a short hash of these byte strings."""
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[:16]


def test_every_operator_has_cases_and_all_names_differ():
    listed = list(planned_cases("large"))
    assert len({case.name for case in listed}) == len(listed) == 4073
    assert {case.operator_names[0] for case in listed} == set(OPERATORS)
    assert all(" large: " in case.name for case in listed)


def test_the_names_are_the_released_ones_for_any_seed():
    """Users' expectation files hold these names. Add to the list, and never remove from it."""
    released = lzma.decompress((ROOT / "tests/data/released-large-names.txt.xz").read_bytes()).decode()
    assert sorted(case.name for case in planned(5)) == released.splitlines()


def test_a_seed_gives_the_same_bytes_on_any_machine():
    names = [name for name in sorted(BY_NAME) if name.endswith((" 293", "BERT pooler", "ResNet dilated + relu"))]
    arrays = [array for name in names for array in BY_NAME[name].net(0).graph().inputs.values()]
    assert digest(array.tobytes() for array in arrays) == "b5af0329d31b913e"
    first, other = (BY_NAME[names[0]].net(seed).graph().inputs["a"] for seed in (0, 1))
    assert not np.array_equal(first, other)


def test_values_are_distinct():
    assert np.unique(Stream("").distinct((1031, 1031))).size == 1031 * 1031


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 9), st.integers(1, 40), st.integers(1, 90), st.integers(1, 9), st.integers(1, 30))
def test_product_masks_limit_the_terms_of_each_sum_and_cover_every_term(rows, columns, channels, taps, max_terms):
    row_masks, column_masks = product_masks(Stream(""), rows, columns, channels, taps, max_terms)
    shared = (row_masks[:, None, :, None] & column_masks).reshape(-1, channels * taps)
    assert shared.sum(1).max() <= max_terms
    assert shared[:, -1].any()
    if columns * max_terms >= channels * taps or (taps == 1 and rows * columns * max_terms >= channels):
        assert shared.any(0).all()


@pytest.mark.whole_suite
def test_every_case_fits_a_fixture():
    for design in designs():
        check_limits(design.net(0).graph())


@pytest.mark.parametrize("operator", ["argMax", "argMin"])
@pytest.mark.parametrize(
    ("sizes", "length"),
    [
        *((f"last, rows {length}, axis {length}", length) for length in (16, 64, 256, 1024, 1028, 1031)),
        ("outer 7, axis 512, inner 128", 512),
        ("outer 7, axis 516, inner 76", 516),
    ],
)
def test_every_position_wins(operator, sizes, length):
    (expected,) = BY_NAME[f"{operator} float16 large: {sizes}"].case(0).expected.values()
    assert set(expected.values.ravel().tolist()) == set(range(length))
    assert not expected.alternatives


def test_every_size_that_is_long_and_odd_is_also_a_power_of_two():
    def stems(length):
        return {design.about.removesuffix(f" {length}") + design.operators[0] for design in ending_in(length)}

    def ending_in(length):
        return [design for design in designs() if design.about.endswith(f" {length}")]

    assert stems(65573) | stems(293) <= stems(1024)
    assert stems(32805) <= stems(1028) & stems(4096)


def test_winners_lie_on_both_sides_of_the_16_bit_limits():
    (expected,) = BY_NAME["argMax float32 large: last, axis 65573"].case(0).expected.values()
    assert {0, 32768, 65535, 65536, 65572} <= set(expected.values.tolist())


def test_the_suite_runs_both_on_demand_and_from_files(tmp_path):
    folder, backend = tmp_path / "large", ("--backend", "reference")
    invoke("generate", "--suite", "large", "--op", "tan", "--out", folder)
    stored = validate(tmp_path, folder, *backend)
    made = validate(tmp_path, "--suite", "large", "--op", "tan", *backend)
    assert stored.statuses == made.statuses == ["pass"] * 13
    assert len(list(folder.rglob("*.safetensors"))) >= 4

"""Released case names never change, because users' expectation files list them."""

import lzma
from dataclasses import replace
from itertools import product

import pytest
from helpers import ROOT

from baseline.generate.families import FAMILIES
from baseline.generate.released import RELEASED
from baseline.generate.rewrites.cases import rewrite_drafts
from baseline.generate.suite import cases_of, planned_cases
from baseline.generate.sweeps import Subject
from baseline.generate.sweeps.options import factors_of
from baseline.ops import OPERATORS


def test_every_released_name_is_still_generated(suite):
    """The file lists the core suite's names, then after a blank line those that the full suite adds."""
    core, others = lzma.decompress((ROOT / "tests/data/released-names.txt.xz").read_bytes()).decode().split("\n\n")
    full = [planned.name for planned in planned_cases("full")]
    assert len(set(full)) == len(full)
    assert {*core.splitlines(), *others.splitlines()} - set(full) == set()
    committed = {case.name for cases in suite.values() for case in cases}
    assert set(core.splitlines()) <= committed <= set(full)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_released_values_of_each_operator_are_listed_and_still_offered(name):
    factors = factors_of(Subject(name))
    assert name in RELEASED, f'add to baseline/generate/released.json: "{name}": {factors}'
    for key, values in RELEASED[name].items():
        assert [value for value in factors[key] if value in values] == values


def calls(operator):
    """Return the nodes of each of the operator's core cases as text, by case name."""
    return {case.name: repr(case.graph.nodes) for case in cases_of(operator)}


def test_a_new_value_and_a_new_choice_rename_and_redraw_nothing(monkeypatch):
    before, family = calls("elu"), FAMILIES["elu"]
    choices = {"alpha": (None, 0, 1.5, *family.choices["alpha"][2:]), "label": (None, "first")}
    monkeypatch.setitem(FAMILIES, "elu", replace(family, choices=choices))
    after = calls("elu")
    assert before.items() <= after.items()
    new = [set(name.split()) for name in after if name not in before]
    for pair in product(["alpha=1.5"], ["float32", "float16", "constants=all", "label=absent", "label=first"]):
        assert any(set(pair) <= words for words in new), pair


def test_a_new_data_type_renames_and_redraws_nothing(monkeypatch):
    before, limits = calls("reverse"), OPERATORS["reverse"].limits
    monkeypatch.setitem(limits, "input", replace(limits["input"], extension_types=("int4",)))
    after = calls("reverse")
    assert before.items() <= after.items()
    assert {name.split()[1] for name in after if name not in before} == {"int4"}


def test_a_pattern_that_fits_no_other_shape_is_still_drawn():
    name = "add float32 graph equal-sizes-then conv2d two add rows, other-shape"
    (draft,) = (draft for draft in rewrite_drafts("add", "full") if draft.name == name)
    assert draft.best(1).name == name

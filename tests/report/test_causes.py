"""Results are grouped by cause, with hints that set each group apart."""

from pathlib import Path

import pytest
from helpers import case, invoke, scripted, validate, write_cases

from baseline.report.causes import Causes

H, F, I = "float16", "float32", "int32"  # noqa: E741


@pytest.mark.parametrize(
    ("failing", "passing", "hints"),
    [
        ([(H, 1), (H, 2), (H, 2)], [(H, 1), (F, 2)], ["only float16"]),
        ([(H, 2)] * 3, [(H, 2)], []),  # no other type was tried
        ([(H, 2)] * 2, [(F, 2)], []),  # too few to say
        ([(H, 2), (F, 2), (F, 2)], [(F, 2), (I, 2)], []),
        ([(H, 2), (F, 2), (F, 2)], [(I, 2)], ["only float16, float32"]),
        ([(F, 7), (F, 8), (F, 8)], [(F, 6), (I, 1)], ["from rank 7"]),
        ([(F, 7)] * 3, [(F, 6), (F, 8)], ["only rank 7"]),
        ([(F, 7)] * 3, [(F, 6), (F, 7)], []),
    ],
)
def test_a_hint_sets_the_failing_cases_apart(failing, passing, hints):
    causes = Causes()
    for status, cases in (("fail", failing), ("pass", passing)):
        for data_type, rank in cases:
            labels = {"name": "c", "operators": ["abs"], "message": "", "dataType": data_type, "rank": rank}
            causes.add(labels | {"status": status})
    assert causes.hints(causes.groups()[0]) == hints


def causes_shown(done):
    return " ".join(done.stdout.partition("by cause:")[2].split())


def test_a_group_gets_its_operator_and_options_from_the_cases_and_not_from_their_names(tmp_path):
    cases = [case(f"neg layout=x {i}", [8], [-8], "elu", {"alpha": 2}) for i in range(3)]
    for raw in cases:
        raw["graph"]["operators"][0]["outputs"] = "t"
        raw["graph"]["operators"].append({"name": "neg", "arguments": [{"input": "t"}], "outputs": "y"})
    done = validate(tmp_path, write_cases(tmp_path, *cases, name="elu.json"), *scripted("wrong=8"))
    assert causes_shown(done).startswith("3 fail elu in graphs: wrong values (all with alpha=2")
    assert causes_shown(invoke("report", tmp_path / "report.out")) == causes_shown(done)


def test_a_report_of_the_first_release_is_grouped_as_it_was():
    assert causes_shown(invoke("report", Path(__file__).with_name("report-0.1.0.json"))).startswith(
        "2 fail abs, neg: error on a valid graph: ValueError: no kernel 'abs'|'neg' for rank 1|2 "
        "1 fail relu: wrong values 1 fail gelu in graphs: wrong values 1 missing ceil: no"
    )

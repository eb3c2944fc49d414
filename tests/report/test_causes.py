import pytest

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

"""An investigation says whether a failure is new, a repeat, or not reproduced, and writes only what it should."""

import shlex

import pytest
from helpers import case, f32, scripted, u8

from baseline import GraphBuilder, make_case
from baseline.backends.catalog import launch_command
from baseline.backends.protocol import Reply, ReplyKind
from baseline.failures.findings import FindingWriter
from baseline.failures.investigating import Conclusion, Investigator
from baseline.failures.session import Session
from baseline.failures.shrinking.shrinker import Shrinker
from baseline.failures.trial import Trial
from baseline.fixtures.case import decode_case
from baseline.fixtures.reading import read_cases

SECRET = 12345


def negation(first, *others):
    return decode_case(case(f"c{first}", [first, *others], [-first, *(-x for x in others)]))


def session_with(*rules, **keywords):
    return Session(launch_command(scripted(*rules)[1]), **keywords)


def test_later_failures_name_the_finding_that_they_repeat(tmp_path):
    with session_with("wrong=all", timeout=30) as session:
        investigator = Investigator(session, tmp_path)
        first, *later = (investigator.investigate(session.run(negation(i, 2, 3))) for i in range(5))
    assert first.conclusion is Conclusion.NEW
    assert [(each.conclusion, each.finding is first.finding) for each in later] == [(Conclusion.REPEAT, True)] * 4
    assert sorted(tmp_path.iterdir()) == [first.finding.path, first.finding.path.with_suffix(".md")]
    words = shlex.split(first.finding.rerun)
    assert words == ["baseline", "validate", str(first.finding.path), *scripted("wrong=all"), "--timeout", "30"]


@pytest.mark.parametrize(("private", "conclusion"), [(False, Conclusion.NEW), (True, Conclusion.NOT_REPRODUCED)])
def test_a_private_case_is_not_written_whole_even_if_only_that_reproduces_the_failure(tmp_path, private, conclusion):
    with session_with("poison=7") as session:
        session.run(negation(7, SECRET))
        found = Investigator(session, tmp_path, private=private).investigate(session.run(negation(1, SECRET)))
    assert found.conclusion is conclusion
    assert any(str(SECRET) in path.read_text() for path in tmp_path.iterdir()) != private


@pytest.mark.parametrize("private", [False, True])
def test_an_interrupted_investigation_leaves_the_unshrunk_case_unless_it_is_private(tmp_path, monkeypatch, private):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(FindingWriter, "write", interrupt)
    with session_with("wrong=all") as session, pytest.raises(KeyboardInterrupt):
        Investigator(session, tmp_path, private=private).investigate(session.run(negation(1, SECRET)))
    left = [saved.graph.inputs["x"].tolist() for saved in read_cases(tmp_path.iterdir())]
    assert left == ([] if private else [[1, SECRET]])


def test_shrinking_does_not_slide_to_a_product_whose_activations_may_be_rounded():
    def product(x):
        builder = GraphBuilder()
        weights = builder.dequantize_linear(*map(builder.constant, (u8([[1], [2]]), f32([[1]]), u8([[0]]))))
        return builder.build({"y": builder.matmul(builder.input("x", "float32", (1, 2)), weights)}).bind(
            {"x": f32([x])}
        )

    def accepts(original, candidate):
        failed = Trial.of(make_case("product", product(original)), [Reply(ReplyKind.ERROR)])
        return Shrinker(failed, session_with()).case_like_original(product(candidate)) is not None

    assert accepts([1, -1], [0, 3])
    assert not accepts([1, -1], [1000, 1])
    assert accepts([1000, 2], [1000, 1])

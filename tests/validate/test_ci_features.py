"""Expectation files, shards and jobs."""

import json

import pytest
from helpers import case, invoke, scripted, validate, write_cases


def wrong(name):
    return case(name, expected=[0, 0])


def expect(tmp_path, *entries):
    path = tmp_path / "known.txt"
    path.write_text(json.dumps({"formatVersion": 1, "expectations": entries}), encoding="utf-8-sig")
    return path


def run(tmp_path, cases, *arguments):
    return validate(tmp_path, write_cases(tmp_path, *cases), *scripted(), *arguments)


@pytest.mark.parametrize(
    ("entry", "cases", "code"),
    [
        ({"names": ["a"]}, [wrong("a"), case("b")], 0),
        ({"names": ["a"]}, [wrong("a"), wrong("b")], 1),
        ({"names": ["a"]}, [case("a")], 1),
        ({"names": ["a"], "flaky": True}, [case("a")], 0),
        ({"names": ["a"], "status": "crash"}, [wrong("a")], 1),
        ({"names": ["a*"]}, [wrong("ab")], 1),
        ({"patterns": ["a [2] *"]}, [wrong("a [2] x"), case("a 2 x")], 0),
        ({"patterns": ["a*"]}, [wrong("a1"), case("a2")], 1),
        ({"patterns": ["a*"], "except": ["a2"]}, [wrong("a1"), case("a2")], 0),
    ],
)
def test_only_a_result_that_the_file_does_not_expect_gives_exit_1(tmp_path, entry, cases, code):
    assert run(tmp_path, cases, "--expect", expect(tmp_path, entry | {"reason": "why"})).returncode == code


def test_updating_keeps_reasons_and_cases_that_did_not_run(tmp_path):
    path = expect(
        tmp_path,
        {"reason": "bug 1", "names": ["still", "mended", "elsewhere"]},
        {"reason": "bug 2", "patterns": ["p*"]},
    )
    cases = [wrong("still"), case("mended"), wrong("p1"), case("p2"), wrong("new")]
    assert run(tmp_path, cases, "--expect", path, "--update-expect").returncode == 0
    first, second, third = json.loads(path.read_text())["expectations"]
    assert first == {"reason": "bug 1", "names": ["still", "elsewhere"]}
    assert second == {"reason": "bug 2", "patterns": ["p*"], "except": ["p2"]}
    assert (third["names"], third["status"]) == (["new"], "fail")
    assert run(tmp_path, cases, "--expect", path).returncode == 0


def test_updating_creates_the_file_but_spares_one_it_cannot_read(tmp_path):
    path = tmp_path / "new.txt"
    run(tmp_path, [wrong("a")], "--expect", path, "--update-expect")
    assert run(tmp_path, [wrong("a")], "--expect", path).returncode == 0
    for text, cause in [
        ("{oops", "not valid JSON"),
        ('{"formatVersion":1,"expectations":[{"name":"a"}]}', "did you mean 'names'"),
    ]:
        path.write_text(text)
        done = invoke("validate", "--backend", "reference", "--expect", path, "--update-expect")
        assert (done.returncode, path.read_text()) == (2, text)
        assert cause in done.stderr


def test_shards_cover_each_case_once_and_merge(tmp_path):
    path = write_cases(tmp_path, *(case(f"c{i}") for i in range(10)), wrong("w"))
    shards = [tmp_path / f"{i}.out" for i in (1, 2, 3)]
    for i, shard in enumerate(shards, 1):
        invoke("validate", path, *scripted(), "--shard", f"{i}/3", "--json", shard)
    assert invoke("report", *shards, "--json", tmp_path / "merged.out").returncode == 0
    merged = json.loads((tmp_path / "merged.out").read_text())
    whole = validate(tmp_path, path, *scripted()).report
    assert merged["summary"] == whole["summary"]
    assert sorted(merged["cases"], key=str) == sorted(whole["cases"], key=str)
    assert "no report was given for shard 2/3" in invoke("report", shards[0], shards[2]).stdout


def test_jobs_give_the_same_report_in_the_same_order(tmp_path):
    path = write_cases(tmp_path, *(case(f"c{i}", [i], [-i]) for i in range(100)))
    backend = scripted("wrong=5,50", "abort=70")
    one, three = (validate(tmp_path, path, *backend, "--jobs", n).report for n in (1, 3))
    assert one == three
    assert (one["summary"]["pass"], one["summary"]["fail"], one["summary"]["crash"]) == (97, 2, 1)

"""What `validate` prints by default: each cause once, with a small example, and the command to give next."""

import json
import shlex

import pytest
from helpers import case, invoke, scripted, validate, write_cases

from baseline.report import terminal

BACKEND = "--backend", "tests.report.planted:Engine"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    done = validate(folder, *BACKEND)
    done.blocks, done.folder = done.stdout.split("\n\n")[1:-2], folder
    return done


def test_three_bugs_give_three_blocks_on_one_screen(first_run):
    assert [block.splitlines()[:2] for block in first_run.blocks] == [
        ["FAIL gather (47 cases): wrong values", "  They all have: negative indices (as do 7 of 126 passing cases)"],
        ["FAIL conv2d (33 cases): wrong values", "  They all have: bias, groups (none of 155 passing cases does)"],
        [
            "FAIL reduceL1, reduceMin (15 cases): low bits lost",
            "  They all have: int64, integers beyond 2^53 (as do 3 of 369 passing cases)",
        ],
    ]
    lines = first_run.stdout.splitlines()
    assert len(lines) <= 60
    assert max(len(line) for line in lines if "baseline " not in line) <= 80


def test_a_run_of_the_core_suite_alone_ends_with_the_command_for_the_graphs_suite(first_run):
    assert first_run.stdout.splitlines()[-1] == f"  baseline validate {' '.join(BACKEND)} --suite graphs"


def test_the_example_is_shrunk_and_its_rerun_command_shows_it_again(first_run):
    example = first_run.blocks[0].partition("shrunk:\n")[2]
    assert example.startswith("    x: float32 [2] = [0, 1]\n    indices: int32 [] = [-1]\n    y = gather(x, indices)\n")
    again = invoke(*shlex.split(example.partition("rerun: baseline ")[2]))
    assert again.returncode == 1
    assert "FAIL gather float16 rank-2" in again.stdout
    assert "shrunk" not in again.stdout  # a rerun must be quick
    assert [path.name for path in first_run.folder.iterdir()] == ["report.out"]


def test_the_json_report_gives_the_same_blocks(first_run):
    assert invoke("report", first_run.folder / "report.out").stdout.count("\n\n".join(first_run.blocks)) == 1


def test_the_commands_at_the_end_can_be_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_cases(tmp_path, case("wrong", [8], [-8]), case("fine"), case("left out", [8], [-8]))
    done = validate(tmp_path, path, *scripted("wrong=8"), "--match", "wrong", "--match", "fine", "--timeout", 9)
    assert "2 of 3 cases selected by --match wrong --match fine" in " ".join(done.stdout.split())
    shrink, again = (shlex.split(line)[1:] for line in done.stdout.splitlines()[-3::2])
    assert "1 of 2 cases fail; 1 distinct finding" in invoke(*shrink).stdout
    assert validate(tmp_path, *again[1:-1], (tmp_path / "report.out").rename("first.json")).statuses == ["fail"]


def test_an_unexpected_pass_ends_with_the_command_that_records_it(tmp_path):
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"formatVersion": 1, "expectations": [{"names": ["negate"], "reason": "bug 7"}]}))
    arguments = "validate", write_cases(tmp_path, case()), *scripted(), "--expect", known
    done = invoke(*arguments)
    assert "UNEXPECTED PASS neg (1 case)" in done.stdout
    command = shlex.split(done.stdout.splitlines()[-1])
    assert command[-1] == "--update-expect"
    assert [invoke(*command[1:]).returncode, invoke(*arguments).returncode] == [0, 0]


def test_an_example_that_fails_only_in_a_damaged_worker_is_not_shown(tmp_path):
    path = write_cases(tmp_path, case("wrong", [8, 3], [-8, -3]))
    done = validate(tmp_path, path, *scripted("wrong=8", "poison=8"))
    assert "x: float32 [2] = [8, 3]" in done.stdout
    assert "shrunk" not in done.report["cases"][0]


def test_a_long_run_says_what_it_has_found_and_verbose_lists_every_case(tmp_path, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_NOTES", -1)
    cases = [case(f"case {i}", [8], [-9]) for i in range(2)]
    arguments = "validate", write_cases(tmp_path, *cases), *scripted()
    done = invoke(*arguments)
    assert done.stderr == "so far, 1 failed, last in neg\nso far, 2 failed, last in neg\n"
    assert "case 1" not in done.stdout
    assert "FAIL case 1\n" in invoke(*arguments, "--verbose").stdout


@pytest.mark.parametrize(
    ("member", "complaint"),
    [
        ({"detail": {"inputs": [{"name": "x"}]}}, '"detail" is malformed'),
        ({"shrunk": {"operators": []}}, "shrunk: "),
        ({"traits": [1]}, 'an item of "traits"'),
        ({"symptom": "odd"}, "unknown symptom"),
    ],
)
def test_a_malformed_report_is_refused(tmp_path, member, complaint):
    result = {"name": "a", "operators": ["neg"], "status": "fail"} | member
    (tmp_path / "r.json").write_text(json.dumps({"summary": {}, "cases": [result]}))
    done = invoke("report", tmp_path / "r.json")
    assert (done.returncode, complaint in done.stderr) == (2, True)

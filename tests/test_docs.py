"""A program that follows the docs works."""

import re
import shlex
import shutil

import pytest
from helpers import ROOT, baseline, invoke, validate

from baseline.backends.protocol import Reply, ReplyKind
from baseline.failures.verdict import judge
from baseline.validate.criteria import Criteria
from baseline.validate.expectation_file import ExpectationFile
from baseline.validate.selection import Selection

PAGES = [
    ROOT / "README.md",
    ROOT / "spec_notes.md",
    ROOT / "scripts/evaluation/README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


def blocks(page, language):
    fenced = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", (ROOT / page).read_text(), re.S | re.M)
    return [text for tag, text in fenced if tag == language]


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md"])
def test_the_python_examples_run(page):
    source = "\n".join(blocks(page, "python"))
    assert "assert" in source
    exec(source, {})


def test_the_backend_in_the_readme_passes(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("README.md", "python")[0])
    done = validate(tmp_path, "--backend", "mine:Mine", cwd=tmp_path)
    assert (done.returncode, "pass" in done.statuses) == (0, True), done.text


def test_users_make_their_own_fixtures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/fixtures.md", "python")[0], {})
    (tmp_path / "draft.json").write_text(blocks("docs/fixtures.md", "json")[1])
    commands = blocks("docs/fixtures.md", "")[0].splitlines()
    assert [invoke(*shlex.split(command)[1:]).returncode for command in commands] == [0, 0]
    assert "3 right" in invoke("check", "mine.json", "completed.json").stdout


def test_the_example_expectation_files_open(tmp_path):
    for text in blocks("docs/ci.md", "json"):
        (tmp_path / "known.json").write_text(text)
        file = ExpectationFile(tmp_path / "known.json")
        assert file.matching("add float16 rank-1") or "add uint64 rank-1" in file.declined.cases


def test_the_generic_adapter_drives_the_operators():
    exec(blocks("docs/adapters.md", "python")[0], adapter := {})
    seen = set()
    for entry in Selection.of((), criteria=Criteria.of(["* float32 *"])).entries():
        if not seen.issuperset(entry.operator_names) and (case := entry.decode()).expected:
            seen.update(entry.operator_names)
            assert judge(case, Reply(ReplyKind.OUTPUTS, outputs=adapter["run"](case.graph))).status == "pass"
    assert len(seen) > 85


def test_the_example_fixture_is_right(tmp_path):
    (tmp_path / "example.json").write_text(blocks("docs/fixtures.md", "json")[0])
    assert invoke("check", tmp_path).returncode == 0


def test_the_python_backend_goes_from_nothing_to_green(tmp_path):
    (tmp_path / "my_backend.py").write_text(blocks("docs/backends.md", "python")[0])
    done = validate(tmp_path, "--backend", "my_backend:MyBackend", cwd=tmp_path)
    assert (done.returncode, set(done.statuses)) == (0, {"pass"})


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_backend_goes_from_nothing_to_green(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    arguments = shlex.split(blocks("docs/ci.md", "")[0])[1:]
    assert baseline(*arguments[:-3], cwd=tmp_path).returncode == 1
    assert baseline(*arguments, cwd=tmp_path).returncode == 0
    assert baseline(*arguments[:-1], cwd=tmp_path).returncode == 0


def test_the_failure_in_the_readme_is_real():
    pytest.importorskip("onnxruntime")
    shown = next(text for text in blocks("README.md", "") if text.startswith("FAIL"))
    (command,) = re.findall(r"`baseline (validate --backend onnxruntime [^`]*)`", (ROOT / "README.md").read_text())
    assert shown in baseline(*shlex.split(command)).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

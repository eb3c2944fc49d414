"""No command destroys a file that is not its own, or loses its work with its standard output."""

import errno
import json
import os
import runpy
import shlex
import stat
import subprocess
import sys

import pytest
from helpers import BASELINE, ROOT, case, invoke, scripted, validate, write_cases

KINDS = ("--json", "--junit", "--html")
posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def test_a_report_replaces_only_a_report_of_its_kind(tmp_path):
    run = "validate", write_cases(tmp_path, case()), *scripted()
    own = {kind: tmp_path / kind.strip("-") for kind in KINDS}
    for _ in range(2):
        assert invoke(*run, *(word for pair in own.items() for word in pair)).returncode == 0
    texts = {
        "known.json": '{"formatVersion": 1, "expectations": []}',
        "backend.py": "print()",
        "index.html": "<!doctype html><title>Mine</title>",
        "unit.xml": '<?xml version="1.0"?><testsuites><testsuite name="mine"/></testsuites>',
        "sums.json": '{"summary": {}, "cases": []}',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    write_cases(tmp_path, case("other"), name="other.json")
    (tmp_path / "link").symlink_to(tmp_path / "other.json")
    source = tmp_path / "source"
    source.write_bytes(own["--json"].read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for kind in KINDS:
        for target in before.keys() - {own[kind], source}:
            for command in (run, ("report", source)):
                done = invoke(*command, kind, target)
                assert (done.returncode, target.name in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def shell(tmp_path, rest):
    cases = write_cases(tmp_path, *(case(f"c{i}", expected=[0, 0]) for i in range(3)))
    command = shlex.join([*BASELINE, "validate", str(cases), *scripted()])
    done = subprocess.run(["sh", "-c", f"{command} {rest}"], cwd=tmp_path, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@posix
def test_reports_to_open_descriptors_are_appended(tmp_path):
    for name in ("log", "other"):
        (tmp_path / name).write_text("earlier\n")
    assert shell(tmp_path, "--json /dev/stdout --junit /dev/fd/3 >> log 3>> other").returncode == 1
    earlier, _, report = (tmp_path / "log").read_text().partition("\n")
    assert (earlier, json.loads(report)["summary"]["fail"]) == ("earlier", 3)
    assert (tmp_path / "other").read_text().startswith("earlier\n<?xml")


@posix
@pytest.mark.parametrize(("redirection", "code"), [("| true", 0), (">&- 2>&- <&-", 1), ("> /dev/full", 2)])
def test_the_report_is_written_whatever_becomes_of_standard_output(tmp_path, redirection, code):
    if "/dev/full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    assert shell(tmp_path, f"--json r.json {redirection}").returncode == code
    assert json.loads((tmp_path / "r.json").read_text())["summary"]["fail"] == 3


@pytest.mark.parametrize("twin", [case("twin"), case("twin", [7, 1]), case("twin", [8, 1]), case("twin", [9, 1])])
def test_updating_with_a_name_used_twice_gives_a_green_run_and_keeps_the_mode(tmp_path, twin):
    known = tmp_path / "known.json"
    known.write_text('{"formatVersion": 1, "expectations": []}')
    known.chmod(0o640)
    mode = stat.S_IMODE(known.stat().st_mode)
    path = write_cases(tmp_path, case("twin", expected=[0, 0]), twin)
    arguments = path, *scripted("decline=7", "abort=8"), "--expect", known
    assert validate(tmp_path, *arguments, "--update-expect").returncode == 0
    assert validate(tmp_path, *arguments).returncode == 0
    assert stat.S_IMODE(known.stat().st_mode) == mode


@pytest.mark.parametrize(("platform", "is_error"), [("win32", False), ("linux", True)])
def test_einval_means_a_closed_pipe_only_on_windows(monkeypatch, platform, is_error):
    def write(descriptor, data):
        raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        output = runpy.run_path(ROOT / "baseline/cli/streams.py")["_TolerantStream"](1)
        patch.setattr(os, "write", write)
        assert output.write(b"text") == 4
    assert (output.failure is not None) == is_error

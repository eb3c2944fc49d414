"""The pytest plugin."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT, case, scripted, write_cases

import pytest_webnn_baseline

(MODULE,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"].values()


def run_pytest(folder, *options):
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", MODULE, *(["-p", "xdist"] if "-n1" in options else []), *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_each_case_is_a_test(tmp_path):
    cases = write_cases(
        tmp_path, case("right"), case("known", expected=[0, 0]), case("new", expected=[-1, 0]), case("mended")
    )
    known = {"formatVersion": 1, "expectations": [{"reason": "bug 7", "names": ["known", "mended", "gone"]}]}
    (tmp_path / "known.json").write_text(json.dumps(known))
    (tmp_path / "test_own.py").write_text("def test_own():\n    assert 1\n")
    options = f"--baseline-command={scripted()[1]}", f"--baseline-cases={cases}", "--baseline-expect=known.json"
    shown = run_pytest(tmp_path, *options).stdout
    for text in ("2 failed, 2 passed, 1 xfailed", "FAILED webnn::new", "y[1]: expected 0, got -2", "unexpected pass"):
        assert text in shown
    assert "match no case:\n  'gone'" in shown


def test_a_run_of_declined_cases_is_not_green_even_under_xdist(tmp_path):
    cases = write_cases(tmp_path, case(level="optional"))
    done = run_pytest(tmp_path, f"--baseline-command={scripted('decline=all')[1]}", f"--baseline-cases={cases}", "-n1")
    assert (done.returncode, "1 skipped" in done.stdout, "declined every one" in done.stdout) == (5, True, True)


def test_a_suite_is_made_on_demand(tmp_path):
    options = "--baseline-suite=large", "--baseline-op=relu", "--baseline-match=relu float32 large: rows 65573"
    done = run_pytest(tmp_path, "-v", "--baseline-backend=reference", *options)
    assert done.returncode == 0 and "rows 65573 PASSED" in done.stdout


def test_a_project_keeps_its_own_baseline_module_and_loads_no_numpy(tmp_path):
    (tmp_path / "baseline.py").write_text("MINE = 1\n")
    (tmp_path / "test_own.py").write_text(
        "import sys, baseline\ndef test_own():\n    assert baseline.MINE and 'numpy' not in sys.modules\n"
    )
    assert "1 passed" in run_pytest(tmp_path).stdout
    assert "baseline.py hides" in run_pytest(tmp_path, "--baseline-backend=reference").stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--baseline-backend=", "is empty"),
        ("--baseline-command=", "is empty"),
        ("--baseline-expect=known.json", "needs --baseline-backend"),
        ("--baseline-strict", "needs --baseline-backend"),
        ("--baseline-backend=a --baseline-backend=b", "--baseline-backend is given 2 times"),
        ("--baseline-command=a --baseline-command=b", "--baseline-command is given 2 times"),
    ],
)
def test_options_that_do_not_name_exactly_one_backend_are_refused(tmp_path, monkeypatch, capsys, option, message):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.chdir(tmp_path)
    assert pytest.main(option.split(), plugins=[pytest_webnn_baseline]) == pytest.ExitCode.USAGE_ERROR
    assert message in capsys.readouterr().err


def test_cases_are_chosen_as_on_the_command_line(tmp_path):
    cases = [case(name, [7], [-7], tags=["mine"]) for name in ("a declined", "b")]
    cases += [case("a right", tags=["mine"]), case("a untagged"), case("a optional", level="optional", tags=["mine"])]
    options = f"--baseline-command={scripted('decline=7')[1]}", f"--baseline-cases={write_cases(tmp_path, *cases)}"
    chosen = "match=a *", "data-type=float32", "level=required", "tag=mine", "partial"
    done = run_pytest(tmp_path, *options, *(f"--baseline-{option}" for option in chosen))
    assert (done.returncode, "1 passed, 1 skipped in" in done.stdout) == (0, True), done.stdout


def test_only_the_operators_that_the_engine_lists_are_collected(tmp_path):
    cases = [case(name, operator=name) for name in ("neg", "abs", "exp")] + [case("skipped", tags=["slow"])]
    options = f"--baseline-command={scripted('operators=neg,abs')[1]}", "--baseline-only=neg,exp"
    done = run_pytest(
        tmp_path, *options, f"--baseline-cases={write_cases(tmp_path, *cases)}", "--baseline-skip-tag=slow"
    )
    assert (done.returncode, " 1 passed in" in done.stdout) == (0, True), done.stdout

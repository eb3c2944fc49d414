"""Reports and reproducers hold no path of the user's machine."""

import os
import shlex
import sys

import pytest
from helpers import ROOT, case, f32, graph_of, invoke, validate, write_cases

from baseline.backends.catalog import launch_backend
from baseline.backends.worker import Worker
from baseline.fixtures.making import make_case
from baseline.support.errors import InputError


def launch_or_skip(name, settings=None):
    if name == "browser" and not os.environ.get("BASELINE_BROWSER"):
        pytest.skip("BASELINE_BROWSER is not set")
    try:
        return launch_backend(name, settings)
    except InputError as error:
        pytest.skip(str(error))


def test_a_rerun_command_spells_the_home_folder_as_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    launch = launch_or_skip("browser", {"executable": str(tmp_path / "bin/chrome")})
    assert launch.options == ("--backend", "browser", "--set", "executable=~/bin/chrome")


def test_shards_of_a_browser_in_two_places_hold_no_path_and_merge(tmp_path, monkeypatch):
    launch_or_skip("browser")
    cases = write_cases(tmp_path, *(case(str(i)) for i in range(4))).name
    browser, reports = os.environ["BASELINE_BROWSER"], []
    monkeypatch.chdir(tmp_path)
    for shard in 1, 2:
        (machine := tmp_path / f"machine{shard}").mkdir()
        (machine / "chrome").symlink_to(browser)
        monkeypatch.setenv("BASELINE_BROWSER", str(machine / "chrome"))
        flags = shlex.quote(f"--disk-cache-dir={machine}/a cache")
        done = validate(machine, cases, "--backend", "browser", "--set", f"flags={flags}", "--shard", f"{shard}/2")
        assert done.report["engine"]["settings"] == {"flags": "--disk-cache-dir=PATH", "device": "cpu"}
        reports.append(machine / "report.out")
    assert invoke("report", *reports, "--json", tmp_path / "all.json", "--html", tmp_path / "all.html").returncode == 0
    assert '"shards": ["1/2", "2/2"]' in (tmp_path / "all.json").read_text()
    for written in *reports, tmp_path / "all.json", tmp_path / "all.html":
        assert os.fsencode(tmp_path) not in written.read_bytes()


@pytest.mark.parametrize("name", ["browser", "tfjs-cpu", "onnxruntime", "openvino", "litert"])
def test_no_description_or_reproducer_holds_a_path(tmp_path, name):
    with Worker(launch_or_skip(name, {"flags": f"--disk-cache-dir={tmp_path}"} if name == "browser" else {})) as worker:
        made = worker.reproducer([make_case("case", graph_of("neg", input=f32([1])))])
    written = b"".join([str(worker.engine).encode(), made.text.encode(), *made.files.values()])
    engines = filter(None, map(os.environ.get, ["BASELINE_BROWSER", "BASELINE_TFJS_DIR"]))
    for path in tmp_path, ROOT, sys.prefix, *engines:
        assert os.fsencode(path) not in written

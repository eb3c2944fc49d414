"""Reports and findings are sent to others, so they name no folder of the machine that wrote them."""

import sys

import pytest
from helpers import ROOT, invoke

from baseline.failures.private_paths import hide_paths

ENGINE = """
import os
from baseline.backends import Backend

class Engine(Backend):
    def describe(self):
        return {"name": "mine", "settings": {"library": os.path.abspath("lib.so")}}

    def run(self, graph):
        if "abs" in graph.operator_names:
            os.abort()  # the worker prints a traceback
        raise OSError(f"cannot open {os.path.abspath('kernels.bin')}")

    def reproducer(self, cases):
        raise OSError(f"cannot write {os.path.abspath('draft')}")

class Broken:
    def __init__(self):
        open(os.path.abspath("absent.cfg"))
"""


def test_no_written_byte_names_a_folder_of_this_machine(tmp_path, monkeypatch):
    folder = tmp_path / "secret project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "engine.py").write_text(ENGINE)
    cases = "--case", "neg float32 rank-1"
    for name in ("Engine", "Broken"):
        reports = [word for kind in ("json", "junit", "html") for word in (f"--{kind}", f"out/{name}.{kind}")]
        invoke("validate", "--backend", f"engine:{name}", *cases, "--case", "abs float32 rank-1", *reports)
    invoke("shrink", "--backend", "engine:Engine", *cases, "--out", "out")
    texts = {path.name: path.read_text() for path in (folder / "out").iterdir()}
    assert len(texts) == 8
    for private in ("secret project", tmp_path.name, str(ROOT), sys.prefix):
        assert [name for name, text in texts.items() if private in text] == []
    assert all(name in texts["Engine.json"] for name in (".../kernels.bin", ".../engine.py", ".../lib.so"))
    assert ".../absent.cfg" in texts["Broken.junit"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "{0}/run.py", line 3', 'File ".../run.py", line 3'),
        ("at file://{0}/run.mjs:1:2 in {0}.", "at file://.../run.mjs:1:2 in ...."),
        ("{0}/deleted/x", ".../deleted/x"),
        ("/engine_src/core/op.cc:12 in /encoder/layer.0/Add, 1 / 2, a/tmp/b", None),
    ],
)
def test_only_folders_that_exist_here_are_hidden(tmp_path, text, shown):
    assert hide_paths(text.format(tmp_path)) == (shown or text)

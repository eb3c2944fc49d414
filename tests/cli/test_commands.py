"""Each command, as a user calls it."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import BASELINE, ROOT, case, invoke, python_command, validate, write_cases


def test_generate_repeats_for_a_seed_and_keeps_names_across_seeds(tmp_path):
    texts = []
    for folder, seed in (("a", 5), ("b", 5), ("c", 6)):
        assert invoke("generate", "--out", tmp_path / folder, "--op", "gather_nd", "--seed", seed).returncode == 0
        texts.append((tmp_path / folder / "gatherND.json").read_text())
    assert texts[0] == texts[1] != texts[2]
    names = [[case["name"] for case in json.loads(text)["cases"]] for text in texts]
    assert names[0] == names[2]
    assert len(texts[0].splitlines()) == len(names[0]) + 2


def test_generate_replaces_only_what_it_wrote(tmp_path):
    (tmp_path / "notes.json").write_text("mine")
    for seed in (0, 1):
        assert invoke("generate", "--out", tmp_path, "--op", "abs", "--seed", seed).returncode == 0
    edited = (tmp_path / "abs.json").read_text().replace("abs float32", "my abs", 1)
    for name, text in (("abs", edited), ("neg", '{"formatVersion": 1, "cases": []}')):
        (tmp_path / f"{name}.json").write_text(text)
        done = invoke("generate", "--out", tmp_path, "--op", name, "--op", "ceil")
        assert (done.returncode, (tmp_path / f"{name}.json").read_text()) == (2, text)
        assert f"{name}.json: not overwritten" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["abs.json", "neg.json", "notes.json"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    from baseline.fixtures.writing import write_fixture

    def cases():
        yield case()
        raise KeyboardInterrupt

    write_fixture(tmp_path / "a.json", [case()], {})
    before = (tmp_path / "a.json").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write_fixture(tmp_path / "a.json", cases(), {})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_check_holds_generated_values_to_the_last_bit(tmp_path):
    invoke("generate", "--out", tmp_path, "--op", "exp")
    document = json.loads((tmp_path / "exp.json").read_text())
    first = document["cases"][1]
    first["graph"]["expectedOutputs"]["y"]["data"][3] *= 1 + 2**-22
    (tmp_path / "exp.json").write_text(json.dumps(document))
    done = invoke("check", tmp_path)
    assert done.returncode == 1
    assert f"WRONG {first['name']}\n  y[3]: stored" in done.stdout


def test_check_finds_repeated_names_and_valid_graphs_called_invalid(tmp_path):
    mislabelled = case("other", expectedError="TypeError")
    del mislabelled["graph"]["expectedOutputs"]
    done = invoke("check", write_cases(tmp_path, case(), case(), mislabelled))
    assert "same name" in done.stdout
    assert "the graph is valid" in done.stdout


def test_a_failure_shows_where_and_its_rerun_command_works(tmp_path):
    name = "--it's $(wrong) *"
    path = write_cases(tmp_path, case(), case(name, expected=[-1, -3]))
    done = invoke("validate", path, "--backend", "reference")
    assert done.returncode == 1
    assert "y[1]: expected -3, got -2, off by 1 (4194304 ULP), allowed 0 ULP" in done.stdout
    rerun = next(line for line in done.stdout.splitlines() if "rerun:" in line)
    again = validate(tmp_path, *shlex.split(rerun)[3:])
    assert [(result["name"], result["status"]) for result in again.report["cases"]] == [(name, "fail")]


def test_differs_counts_only_when_strict(tmp_path):
    path = write_cases(tmp_path, case(expected=[0, 0], level="advisory"))
    assert invoke("validate", path, "--backend", "reference").returncode == 0
    assert invoke("validate", path, "--backend", "reference", "--strict").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("validate --backend onnxruntim", "did you mean 'onnxruntime'"),
        ("validate --backend reference --op reduce_summ", "did you mean 'reduceSum'"),
        ("validate nowhere --backend reference", "nowhere: no such file"),
        ("validate --backend reference --command x", "exactly one of"),
        ("validate --backend reference --op abs --set evaluater=loop", "the settings are: evaluator"),
        ("validate --backend no_such_module:Backend --op abs", "No module named 'no_such_module'"),
        ("validate --command no-such-program --op abs", "cannot start 'no-such-program'"),
        ("validate --backend reference --shard 3/2", "I/N"),
        ("validate --backend reference --case 'abs float32 rank-22'", "did you mean 'abs float32 rank-2'"),
        ("validate testdata/core/abs.json --backend reference --op lstm", "no case ran"),
        ("validate testdata/core/abs.json --backend reference --json testdata/core/abs.json", "already an input"),
        ("validate --backend reference --json README.md/x.json", "cannot write"),
        ("generate --out x --op convolution2d", "did you mean 'conv2d'"),
        ("report README.md", "not valid JSON"),
        ("report testdata/core/abs.json", "not a JSON report"),
    ],
)
def test_an_unusable_call_exits_2_and_says_why(arguments, message, monkeypatch):
    monkeypatch.chdir(ROOT)
    done = invoke(*shlex.split(arguments))
    assert done.returncode == 2
    assert message in done.stderr


def test_an_engine_that_is_not_installed_says_how_to_install_it():
    hide = "import sys; sys.modules['onnxruntime'] = None; from baseline.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", hide, "validate", "--backend", "onnxruntime"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert 'pip install ".[onnxruntime]"' in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not():
    import pty

    arguments = ["validate", "--backend", "reference", "--op", "ceil"]
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*BASELINE, *arguments], stdout=theirs, env=os.environ | {"TERM": "xterm"})
    shown = b""
    while b"cases:" not in shown:
        shown += os.read(ours, 65536)
    assert (process.wait(), b"validating" in shown) == (0, True)
    assert "validating" not in invoke(*arguments).text


def test_ops_counts_by_data_type_and_rank(tmp_path):
    rows = [line.split() for line in invoke("ops", write_cases(tmp_path, case(), case("b"))).stdout.splitlines()]
    assert [row for row in rows if row[:1] == ["neg"]] == [["neg", "2", "2"], ["neg", "2"]]
    assert ["reduceAll", "(extension)"] in rows


def test_the_literal_loop_can_be_the_backend(tmp_path):
    done = validate(tmp_path, "--backend", "reference", "--set", "evaluator=loop", "--op", "scatterND")
    assert set(done.statuses) == {"pass"}
    assert done.report["engine"]["settings"] == {"evaluator": "loop"}


def test_the_python_example_passes_its_operators(tmp_path):
    files = [ROOT / "testdata/core" / name for name in ("gather.json", "where.json")]
    done = validate(tmp_path, *files, "--command", python_command("examples/backend.py"))
    assert {result["status"] for result in done.report["cases"] if len(result["operators"]) == 1} == {"pass"}
    assert done.report["engine"]["name"] == "example"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_example_fails_only_by_overflow(tmp_path):
    done = validate(tmp_path, "--command", "node examples/backend.mjs", "--op", "softplus")
    assert {result["cause"] for result in done.report["cases"] if result["status"] == "fail"} == {"unexpected infinity"}
    assert done.report["summary"]["pass"] > 20


def test_a_python_backend_plugs_in_by_name_or_entry_point(tmp_path):
    info = tmp_path / "mine-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[baseline.backends]\nmine = examples.plugin:NumPyBackend\n")
    for name in ("examples.plugin:NumPyBackend", "mine"):
        done = validate(tmp_path, "--backend", name, "--op", "tile", env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert {result["status"] for result in done.report["cases"] if result["operators"] == ["tile"]} == {"pass"}


def test_a_python_backend_may_be_a_function_and_may_print(tmp_path):
    (tmp_path / "mine.py").write_text("def run(graph):\n    print('hello')\n    return {'y': -graph.inputs['x']}\n")
    assert validate(tmp_path, write_cases(tmp_path, case()), "--backend", "mine:run", cwd=tmp_path).statuses == ["pass"]


@pytest.mark.parametrize("command", ["validate --backend reference", "check", "report", "complete --out o.json"])
def test_an_onnx_file_is_sent_to_the_model_command(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.onnx").write_bytes(b"\x08\x08\xff")
    done = invoke(*command.split(), "net.onnx")
    assert (done.returncode, "use: baseline model net.onnx --backend NAME" in done.stderr) == (2, True)


@pytest.mark.parametrize("option", ["--backend", "--command"])
@pytest.mark.parametrize("command", ["validate", "fuzz --out o", "shrink --out o", "model m.onnx"])
def test_a_second_backend_is_refused(command, option):
    done = invoke(*command.split(), option, "a", option, "b")
    assert (done.returncode, f"{option} is given 2 times" in done.stderr) == (2, True)


def test_export_onnx_without_onnx_gives_an_install_command_that_works(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    message = invoke("export-onnx", "--out", tmp_path).stderr
    assert 'pip install ".[onnx]"' in message and "webnn-baseline[" not in message

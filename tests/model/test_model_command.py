"""`baseline model` as a user runs it: its reports, its findings, and bad input."""

import io
import json
import pickle
import shlex
import tempfile
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx
from helpers import invoke
from model_backends import SECRET
from real_models.small import model_of, noise

from baseline.fixtures.reading import read_cases
from baseline.formats.onnx.importing import import_model
from baseline.model.input_files import read_inputs
from baseline.model.inputs import drawn_inputs

X, W = noise(3, 8), noise(8, 8)
HOSTILE = "</pre><script>alert(1)</script>\x1b[2J{{body}}"


def network(weights=W):
    return model_of("[first] a = Tanh(x) m = MatMul(a, w) e = Erf(m) y = Tanh(e)", {"x": X}, {"w": weights})


def reruns(done):
    return [shlex.split(line.partition("rerun: baseline")[2]) for line in done.stdout.splitlines() if "rerun:" in line]


def test_layers_that_share_a_fault_get_one_finding(command):
    done = command(network(), "--out", "found", backend="model_backends:TanhIsSigmoid")
    assert (done.returncode, done.blamed) == (1, {"first": "fail", "y": "fail"})
    assert done.stdout.startswith("FAIL first (Tanh, layer 1, ")
    (case,) = read_cases([Path("found")])
    assert [array.size for array in case.graph.inputs.values()] == [1]
    assert {layer.get("finding") for layer in done.report["layers"]} == {None, f"{case.name}.json"}
    assert [invoke(*arguments).returncode for arguments in reruns(done)] == [1]
    assert "your own" not in done.stdout


def test_a_finding_holds_only_the_weights_that_the_fault_needs(command):
    weights = W.copy()
    weights[0, 0] = SECRET
    done = command(network(weights), "--out", "found", backend="model_backends:WrongOnOneWeight")
    assert done.blamed == {"m": "fail"}
    assert "only with your own values of w," in done.stdout
    (case,) = read_cases([Path("found")])
    held = np.concatenate([array.ravel() for array in case.graph.inputs.values()])
    assert np.intersect1d(held, weights).tolist() == [SECRET]


def test_the_other_layers_are_judged_when_some_crash_or_are_declined(command):
    model = model_of("a = Tanh(x) e = Erf(a) y = Relu(e)", {"x": X})
    done = command(model, backend="model_backends:DiesOnTanh")
    assert (done.returncode, done.blamed) == (1, {"a": "crash", "e": "missing"})
    assert done.report["layers"][2]["judged"] == 1


def test_a_backend_that_declines_everything_is_no_success(command):
    done = command(network(), backend="model_backends:DeclinesAll")
    assert (done.returncode, "no layer ran" in done.stderr) == (2, True)


def test_names_stay_text(command):
    model = network()
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.node[1].input[0] = HOSTILE
    done = command(model, "--html", "page.html", backend="model_backends:TanhIsSigmoid")
    assert HOSTILE in done.blamed
    assert "\x1b" not in done.text
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("page.html").read_text())
    assert HOSTILE.replace("\x1b", "\\x1b") in texts
    assert "script" not in dict(tags)
    assert sum(name == "circle" for name, _ in tags) == 2 * 4
    links = {dict(attributes)["href"] for name, attributes in tags if name == "a"}
    assert links == {f"#{dict(attributes)['id']}" for _, attributes in tags if "id" in dict(attributes)}


def test_a_right_backend_passes_on_given_inputs(command):
    model = network()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    np.savez_compressed("inputs.npz", x=np.asfortranarray(noise(5, 8)).astype(">f4"))
    done = command(model, "--inputs", "inputs.npz")
    assert (done.returncode, done.report["summary"]["pass"], done.report["dims"]) == (0, 4, {"batch": 5})
    first = {"name": "first", "operators": ["tanh"], "status": "pass", "message": "", "judged": 1}
    assert first.items() <= done.report["layers"][0].items()
    np.testing.assert_array_equal(read_inputs(Path("inputs.npz"))["x"], noise(5, 8))


def embedding():
    body = "flat = Reshape(ids, shape) e = Gather(table, flat) m = Cast<to = 1>(attention_mask) y = MatMul(m, e)"
    inputs = dict.fromkeys(["ids", "attention_mask"], np.zeros((1, 64), np.int64))
    return model_of(body, inputs, {"table": noise(7, 2), "shape": [64]})


def test_drawn_inputs_suit_the_model():
    model = import_model(embedding())
    inputs = drawn_inputs(model, 0)
    assert set(inputs["ids"].flat) == set(range(7))
    assert inputs["attention_mask"].tolist() == [[1] * 56 + [0] * 8]
    assert inputs["ids"].tolist() == drawn_inputs(model, 0)["ids"].tolist() != drawn_inputs(model, 1)["ids"].tolist()


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


IDS = np.zeros((1, 64), np.int64)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(ids=IDS), "no array for 'attention_mask'"),
        (npz(tokens=IDS), "there is no input 'tokens'"),
        (npz(ids=IDS[0]), "must be int64 [1, 64]"),
        (npz(ids=IDS.astype(float)), "is float64"),
        (npz(ids=IDS + 7, attention_mask=IDS), "do not suit the model: layer 'e'"),
        (npz(ids=np.array([Trap()])), "not a whole array of numbers"),
        (pickle.dumps(Trap()), "not a whole .npz file"),
        (npz(ids=IDS)[:-40], "not a whole .npz file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_inputs(command, content, message):
    Path("inputs.npz").write_bytes(content)
    done = command(embedding(), "--inputs", "inputs.npz")
    assert (done.returncode, message in done.stderr, Path("unpickled").exists()) == (2, True, False), done.text


def test_inputs_past_the_limit_are_not_unpacked(command, monkeypatch):
    monkeypatch.setattr("baseline.model.input_files.MAX_INPUT_BYTES", 1000)
    with zipfile.ZipFile("inputs.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(1001))
    assert "above the limit of 1,000" in command(network(), "--inputs", "inputs.npz").stderr


def test_bad_models(command):
    symbolic = model_of("y = Relu(x)", {"x": X})
    symbolic.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    Path("cut.onnx").write_bytes(network().SerializeToString()[:200])
    for model, arguments, message in [
        ("cut.onnx", [], "cut.onnx: "),
        ("absent.onnx", [], "absent.onnx: "),
        (symbolic, [], "--dim NAME=N"),
        (symbolic, ["--dim", "n=-1"], "an integer N of 0 or more"),
        (symbolic, ["--dim", f"n={1 << 26}"], "above the limit of 134,217,728"),
        (model_of("y = Shape(x)", {"x": X}), [], "no layer is left"),
    ]:
        done = command(model, *arguments)
        assert (done.returncode, message in done.stderr) == (2, True), done.text


def test_reports_replace_no_other_file(command):
    onnx.save(network(), "other.onnx")
    Path("report.json").write_text(json.dumps({"summary": {}, "baseline": "1", "backend": "x", "layers": []}))
    assert "not overwritten" in command("other.onnx").stderr
    Path("report.json").unlink()
    assert "already an input" in command("other.onnx", "--html", "other.onnx").stderr
    assert "not overwritten" in command(network(), "--html", "other.onnx").stderr


@pytest.mark.parametrize(
    ("declined", "options", "status"), [(2, [], 2), (2, ["--partial"], 0), (1, [], 1), (1, ["--partial"], 0)]
)
def test_nine_layers_in_ten_must_be_checked(command, declined, options, status):
    body = " ".join(f"a{i + 1} = {'Tanh' if i < declined else 'Neg'}(a{i})" for i in range(10))
    done = command(model_of(body, {"a0": X}, outputs=["a10"]), *options, backend="model_backends:DeclinesTanh")
    assert (done.returncode, "only 8 of 10 layers were checked" in done.stderr) == (status, status == 2)
    assert set(done.blamed.values()) == {"unsupported" if options else "missing"}


def test_a_second_backend_is_refused(command):
    done = command(network(), "--backend", "reference", backend="model_backends:TanhIsSigmoid")
    assert (done.returncode, "--backend" in done.stderr) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_temporary_folder_is_named(command, monkeypatch):
    monkeypatch.setattr("baseline.model.store.tempfile.TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    done = command(network())
    assert (done.returncode, f"{tempfile.gettempdir()}: cannot write" in done.stderr) == (2, True)

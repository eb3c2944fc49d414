"""No byte that `baseline model` writes holds more of a user's model than docs/models.md says."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import onnx
from onnx import helper, numpy_helper
from real_models.small import model_of

SECRET_TEXT = "/home/ada/secret_project"
SHAPE = (1, 4, 4, 4)
RANDOM = np.random.default_rng(1)
SECRETS = {
    name: RANDOM.standard_normal(SHAPE).astype(np.float32)
    for name in ("x", "outer", "initializer", "attribute", "nested", "in_function", "dead", "not_taken")
} | {"listed": RANDOM.standard_normal(4).astype(np.float32), "one_not_taken": np.float32([0.7310586])}


def tensor(name):
    result = numpy_helper.from_array(SECRETS[name], name)
    result.doc_string = SECRET_TEXT
    return result


def branch(body, output, initializers=(), before=()):
    info = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, SHAPE, doc_string=SECRET_TEXT)
    nodes = [*before, *model_of(body, {}).graph.node]
    return helper.make_graph(nodes, SECRET_TEXT, [], [info], list(map(tensor, initializers)), doc_string=SECRET_TEXT)


def annotate(message):
    """Put the secret text in every doc string and list of metadata within a message."""
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                annotate(inner)
    if hasattr(message, "doc_string"):
        message.doc_string = SECRET_TEXT
    if hasattr(message, "metadata_props"):
        message.metadata_props.add(key="source", value=SECRET_TEXT)


def secretive_model(last):
    """Return a model of one `If`, which holds weights in every place that can hold them, and ends in `last`."""
    nested = helper.make_node(
        "If",
        ["no"],
        ["n"],
        then_branch=branch("n1 = Add(x, one_not_taken)", "n1", ["one_not_taken"]),
        else_branch=branch("n2 = Add(x, nested)", "n2", ["nested"]),
    )
    constants = [
        helper.make_node("Constant", [], ["attribute"], value=tensor("attribute")),
        helper.make_node("Constant", [], ["listed"], value_floats=SECRETS["listed"].tolist()),
    ]
    body = f"""a = Add(n, outer) b = Add(a, initializer) c = Add(b, attribute) d = Add(c, listed) e = own.Shift(d)
        unused = Add(x, dead) out = {last}(e)"""
    taken = branch(body, "out", ["initializer", "dead"], [nested, *constants])
    other = branch("o = Add(x, not_taken)", "o", ["not_taken"])
    model = model_of("", {"x": SECRETS["x"]}, {"yes": True, "no": False, "outer": SECRETS["outer"]})
    model.graph.node.append(helper.make_node("If", ["yes"], ["y"], then_branch=taken, else_branch=other))
    shift = [helper.make_node("Constant", [], ["k"], value=tensor("in_function")), helper.make_node("Add", "ik", "o")]
    model.functions.append(helper.make_function("own", "Shift", ["i"], ["o"], shift, [model.opset_import[0]]))
    model.opset_import.extend([helper.make_opsetid("own", 1), helper.make_opsetid("secret_project", 1)])
    model.producer_name = SECRET_TEXT
    annotate(model)
    return model


def written_bytes(paths):
    for path in paths:
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())


@pytest.mark.parametrize(
    ("backend", "last", "suffix"),
    [
        ("model_onnx_backend:ForgetsAlpha", "LRN<size = 3, alpha = 0.5>", ".onnx"),
        ("model_onnx_backend:ForgetsAlphaInBranches", "LRN<size = 3, alpha = 0.5>", ".onnx"),
        ("model_backends:TanhIsSigmoid", "Tanh", ".json"),
    ],
)
@pytest.mark.whole_suite
def test_nothing_private_is_written(command, backend, last, suffix):
    np.savez("inputs.npz", x=SECRETS["x"])
    options = "--inputs", "inputs.npz", "--out", "found", "--html", "page.html"
    done = command(secretive_model(last), *options, backend=backend)
    finding = Path("found", done.report["layers"][0]["finding"])
    assert (done.blamed, finding.suffix, "your own" in done.stdout) == ({"y": "fail"}, suffix, False), done.text

    files = [path for path in Path("found").rglob("*") if path.is_file()]
    everything = b"".join(written_bytes([*files, Path("page.html"), Path("report.json")])) + done.text.encode()
    assert b"secret_project" not in everything
    for name, array in SECRETS.items():
        forms = (form for x in array.flat for form in (x.tobytes(), str(abs(x)).encode(), str(abs(float(x))).encode()))
        assert not any(form in everything for form in forms), name

    if suffix == ".onnx":
        onnx.checker.check_model(finding, full_check=True)
        assert ("If" in [node.op_type for node in onnx.load(finding).graph.node]) == backend.endswith("InBranches")
        assert command(finding, "--inputs", finding.with_suffix(".npz"), backend=backend).returncode == 1

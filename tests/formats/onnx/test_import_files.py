"""Reading ONNX files: external data, symbolic dimensions, size limits, and the messages for unusable files."""

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import import_model, load_onnx
from baseline.support.errors import InputError

X, W = noise(2, 3), noise(3, 4)


def product():
    return model_of("y = MatMul(x, w)", {"x": X}, {"w": W})


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        load_onnx(*arguments, **options)
    return str(caught.value)


def assert_multiplies(path):
    np.testing.assert_allclose(load_onnx(path).compute({"x": X})["y"], X @ W, rtol=1e-5)


def with_external_data(folder, location="w.bin", **fields):
    model = product()
    (weight,) = model.graph.initializer
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **fields}.items():
        weight.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def test_every_truncation_of_a_file_is_refused(tmp_path):
    model, path = product(), tmp_path / "m.onnx"
    del model.opset_import[1]
    complete = model.SerializeToString()
    for length in range(len(complete)):
        path.write_bytes(complete[:length])
        assert refusal(path) == f"{path}: not an ONNX model, or one that is cut short"


def test_damage_anywhere_gives_a_graph_or_a_message(tmp_path):
    body = 'a = Conv<pads=[1, 1], auto_pad="NOTSET">(x, w) s = Constant<value=int64[1] {-1}>() y = Reshape(a, s)'
    complete, path = (
        model_of(body, {"x": noise(1, 1, 3)}, {"w": noise(1, 1, 2)}).SerializeToString(),
        tmp_path / "m.onnx",
    )
    refused = 0
    for place in range(len(complete)):
        for byte in (0, complete[place] ^ 1, 0x7F, 0xFF):
            path.write_bytes(complete[:place] + bytes([byte]) + complete[place + 1 :])
            try:
                load_onnx(path)
            except InputError:
                refused += 1
    assert refused > len(complete)


@pytest.mark.parametrize("content", [b"version https://git-lfs", b"PK\x03\x04" + bytes(50), b"\x80\x02}q\x00.", b"{}"])
def test_other_kinds_of_file_are_refused(tmp_path, content):
    (tmp_path / "m.onnx").write_bytes(content)
    assert "not an ONNX model" in refusal(tmp_path / "m.onnx")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.onnx")
    assert "directory" in refusal(tmp_path)


def test_external_data_saved_by_onnx_is_read(tmp_path):
    model = model_of("y = MatMul(x, w)", {"x": X})
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["w"], value=onnx.numpy_helper.from_array(W)))
    for name, each in (("attribute.onnx", model), ("größe 1.onnx", product())):
        onnx.save(each, tmp_path / name, save_as_external_data=True, size_threshold=0, convert_attribute=True)
        assert W.tobytes() not in (tmp_path / name).read_bytes()
        assert_multiplies(str(tmp_path / name))


def test_external_data_that_is_missing_or_short_is_refused(tmp_path):
    path = with_external_data(tmp_path, offset=8, length=W.nbytes)
    assert "the data of 'w' is in 'w.bin', which is missing" in refusal(path)
    (tmp_path / "w.bin").write_bytes(W.tobytes())
    assert "cut short" in refusal(path)
    (tmp_path / "w.bin").write_bytes(bytes(8) + W.tobytes())
    assert_multiplies(path)
    assert "cannot be read" in refusal(with_external_data(tmp_path, offset=-1))


def test_external_data_outside_the_folder_is_refused(tmp_path):
    (tmp_path / "w.bin").write_bytes(W.tobytes())
    (tmp_path / "model").mkdir()
    (tmp_path / "model/link.bin").symlink_to(tmp_path / "w.bin")
    for location in ("../w.bin", tmp_path / "w.bin", "link.bin"):
        assert "outside the model's folder" in refusal(with_external_data(tmp_path / "model", location))


def test_a_model_and_its_data_linked_from_a_cache_are_read(tmp_path):
    stored = with_external_data(tmp_path / "blobs")
    (tmp_path / "blobs/123").write_bytes(W.tobytes())
    (tmp_path / "model.onnx").mkdir()
    (tmp_path / "model.onnx/m.onnx").symlink_to(stored)
    (tmp_path / "model.onnx/w.bin").symlink_to(tmp_path / "blobs/123")
    assert_multiplies(tmp_path / "model.onnx/m.onnx")


def symbolic():
    model = model_of("y = Add(x, z)", {"x": X, "z": X})
    x, z = (info.type.tensor_type.shape.dim for info in model.graph.input)
    x[0].dim_param = z[0].dim_param = "batch"
    z[1].Clear()
    return model


def test_dimensions_come_from_names_or_arrays():
    assert load_onnx(symbolic(), {"batch": 5, "z:1": 1}).tensors["y"].shape == (5, 3)
    assert import_model(symbolic(), inputs={"z": X}).dims == {"batch": 2, "z:1": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no size is set for 'batch', 'z:1'; give each with --dim"),
        ({"dims": {"bach": 1}}, "no dimension 'bach'; did you mean 'batch'?"),
        ({"dims": {"batch": 1.5}}, "must be a non-negative integer"),
        ({"dims": {"batch": 2**40, "z:1": 1}}, "above the limit"),
        ({"inputs": {"q": X}}, "there is no input 'q'; the inputs are ['x', 'z']"),
        ({"inputs": {"x": X, "z": X[:1]}}, "input 'z' is float32 [1, 3], but must be float32 [2, 3]"),
        ({"inputs": {"z": X}, "dims": {"batch": 4}}, "but must be float32 [4, 3]"),
        ({"inputs": {"z": X.astype(float)}}, "input 'z' is float64"),
    ],
)
def test_dimensions_and_arrays_that_do_not_fit_are_refused(options, message):
    assert message in refusal(symbolic(), **options)


def test_an_empty_cache_becomes_a_constant():
    graph = load_onnx(model_of("y = Concat<axis=0>(past, x)", {"x": X, "past": X[:0]}))
    np.testing.assert_array_equal(graph.compute({"x": X})["y"], X)


@pytest.mark.parametrize("body", ["c = ConstantOfShape(s)", "c = Expand(one, s)", "c = Expand(x, s)", "c = Tile(x, s)"])
def test_a_tensor_past_the_limit_is_refused_before_it_is_made(body):
    constants = {"s": [40_000, 40_000], "one": np.float64(1)}
    assert "above the limit" in refusal(model_of(body, {"x": noise(1, 1)}, constants, outputs="c"))


def with_functions(call, bodies):
    """Return a model that calls the last of the functions F0, F1, ..., each of which has the attribute g."""
    model = model_of(f"y = local.F{len(bodies) - 1}{call}(x)", {"x": X})
    model.opset_import.add(domain="local", version=1)
    for i, body in enumerate(bodies):
        header = f'<domain: "local", opset_import: ["": 21, "local": 1]> F{i} <g> (a) => (c)'
        model.functions.append(onnx.parser.parse_function(f"{header} {{ {body} }}"))
    return model


def doubling(first, depth):
    return [first, *(f"b = local.F{i}(a) c = local.F{i}(b)" for i in range(depth))]


BRANCH = "<g = t () => (float z) { z = If(x) <then_branch: graph = @g, else_branch: graph = @g> }>"


@pytest.mark.parametrize(
    ("call", "bodies", "message"),
    [
        ("", doubling("c = Neg(a)", 18), "the model has 262,144 nodes, above the limit of 200,000"),
        ("", doubling(f"c = Constant<value_ints={[1] * 20_000}>()", 16), "bytes, above the limit of 2,147,483,647"),
        (
            "<g = t () => (float z) { z = Neg(x) }>",
            ["c = If(a) <then_branch: graph = @g, else_branch: graph = @g>"]
            + [f"c = local.F{i}{BRANCH}(a)" for i in range(17)],
            "the model has 524,287 nodes",
        ),
        ("", ["c = local.F0(a)"], "functions call themselves"),
    ],
    ids=["calls", "constants", "subgraph-arguments", "recursion"],
)
def test_functions_that_expand_past_a_limit_are_refused_before_inlining(call, bodies, message, monkeypatch):
    monkeypatch.delattr(onnx.inliner, "inline_local_functions")
    assert message in refusal(with_functions(call, bodies))


def test_opsets_out_of_range_are_refused():
    assert "older than 7" in refusal(model_of("y = Relu(x)", {"x": X}, opset=6))
    assert "newer than" in refusal(model_of("y = Relu(x)", {"x": X}, opset=999))


def test_all_that_is_unsupported_is_listed_at_once():
    body = """a = Atan(x) b = Atan(a) c = Mod<fmod=1>(b, b) d = com.microsoft.Mystery(c)
        e = ScatterND<reduction="add">(d, d, d) y = Relu(e) unused = Det(x)"""
    assert refusal(model_of(body, {"x": X})).splitlines()[1:] == [
        "  Atan 'a' and 1 more: WebNN has no such operator",
        "  Mod 'c': WebNN has no exact remainder of floats",
        "  com.microsoft.Mystery 'd': WebNN has no such operator",
        "  ScatterND 'e': WebNN cannot express reduction='add'",
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(a) a = Relu(x)", "node 'y' reads 'a' before anything defines it"),
        ("y = Relu(x) y = Neg(x)", "'y' is defined twice"),
        ("a = Relu(x)", "nothing defines the output 'y'"),
        ("y = MatMul(x, x)", "a has 3 columns, but b has 2 rows"),
        ("y = Relu(x, x)", "input size 2"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("r = RandomNormal<shape=[3]>() y = Add(x, r)", "RandomNormal 'r'"),
    ],
)
def test_invalid_graphs_are_refused_with_the_cause(body, message):
    assert message in refusal(model_of(body, {"x": X}))

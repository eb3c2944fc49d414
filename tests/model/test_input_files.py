"""Inputs are read from the files in which people keep them."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnx")

import safetensors.numpy
from onnx import numpy_helper
from real_models.small import model_of, noise

from baseline import InputError
from baseline.model.input_files import read_inputs
from baseline.model.tracing import trace_model

INPUTS = {"x": noise(2, 3), "ids": np.array([1, 0])}
MODEL = model_of("y = Gather(x, ids)", INPUTS)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_tensors(folder, named):
    Path(folder).mkdir(parents=True)
    for i, (name, array) in enumerate([*INPUTS.items()]):
        Path(folder, f"input_{i}.pb").write_bytes(
            numpy_helper.from_array(array, name if named else "").SerializeToString()
        )
    Path(folder, "output_0.pb").write_bytes(numpy_helper.from_array(noise(2, 3), "y").SerializeToString())


def write_arrays(folder):
    Path(folder).mkdir()
    for name, array in INPUTS.items():
        np.save(Path(folder, name), array)
    Path(folder, "._x.npy").write_bytes(b"what macOS adds")


WRITERS = {
    "named.npz": lambda path: np.savez(path, **INPUTS),
    "unnamed.npz": lambda path: np.savez(path, *INPUTS.values()),
    "wider.npz": lambda path: np.savez(path, x=INPUTS["x"].astype(np.float64), ids=INPUTS["ids"].astype(np.int32)),
    "inputs.safetensors": lambda path: safetensors.numpy.save_file(INPUTS, path),
    "test_data_set_3": lambda path: write_tensors(path, named=True),
    "unnamed": lambda path: write_tensors(path, named=False),
    "test": lambda path: write_tensors(f"{path}/test_data_set_0", named=True),
    "arrays": write_arrays,
}


def inputs_from(path, model=MODEL):
    return trace_model(model, arrays=read_inputs(Path(path))).inputs


@pytest.mark.parametrize("path", WRITERS)
def test_each_form_gives_the_same_inputs(path):
    WRITERS[path](path)
    for name, array in inputs_from(path).items():
        np.testing.assert_array_equal(array, INPUTS[name], strict=True)


def test_a_single_array_is_the_only_input():
    np.save("photo.npy", np.asfortranarray(INPUTS["x"], ">f8"))
    Path("photo.pb").write_bytes(numpy_helper.from_array(INPUTS["x"]).SerializeToString())
    for path in ("photo.npy", "photo.pb"):
        got = inputs_from(path, model_of("y = Neg(x)", {"x": INPUTS["x"]}))
        np.testing.assert_array_equal(got["x"], INPUTS["x"], strict=True)
        with pytest.raises(InputError, match="no array for 'ids'"):
            inputs_from(path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.full((2, 3), 1e300)}, "must be float32, which cannot hold its value 1e"),
        ({"ids": np.uint64([0, 1 << 63])}, "must be int64, which cannot hold its value 9223372036854775808"),
        ({"x": np.ones((2, 3), np.uint8)}, "is uint8"),
        ({"arr_2": np.ones(1)}, "input number 2"),
    ],
)
def test_a_conversion_that_would_change_the_meaning_is_refused(arrays, message):
    np.savez("inputs.npz", **INPUTS | arrays)
    with pytest.raises(InputError, match=message):
        inputs_from("inputs.npz")


@pytest.mark.parametrize("path", ["inputs.safetensors", "unnamed/input_0.pb", "arrays/x.npy"])
@pytest.mark.parametrize("length", [0, 10, -3])
def test_a_file_that_is_cut_short_is_named(path, length):
    WRITERS[given := path.partition("/")[0]](given)
    Path(path).write_bytes(Path(path).read_bytes()[:length])
    with pytest.raises(InputError, match=f"{Path(path).name}: .*not a"):
        read_inputs(Path(given))


def test_a_folder_without_inputs_is_refused():
    with pytest.raises(InputError, match=r"no input_0\.pb"):
        read_inputs(Path())


def test_inputs_that_steer_a_speech_model_get_usual_values():
    inputs = {"tokens": noise(1, 7), "input_lengths": np.array([0]), "speed": noise(1), "sr": np.array(0)}
    body = "n = Mul(input_lengths, sr) f = Cast<to = 1>(n) g = Mul(f, speed) y = Add(tokens, g)"
    drawn = trace_model(model_of(body, inputs)).inputs
    assert [drawn[name].item() for name in ("input_lengths", "speed", "sr")] == [7, 1, 16000]

"""What a caller of the functions in `baseline` can rely on."""

import re
import subprocess
import sys

import numpy as np
import pytest

import baseline

X = np.arange(6, dtype=np.float32).reshape(2, 3)
IMAGE = np.arange(12, dtype=np.float32).reshape(1, 3, 4, 1)


def ones(*shape, data_type="float32"):
    return np.ones(shape, data_type)


@pytest.fixture(params=["grid", "loop"])
def either_evaluator(request):
    with baseline.evaluator(request.param):
        yield


# Each call puts the index at [1, 0], on an axis of 3 elements.
INDEXED = {
    "gather": lambda i, **options: baseline.gather(X, [[0], [i]], axis=1, **options),
    "gatherElements": lambda i, **options: baseline.gather_elements(X, [[0], [i]], axis=1, **options),
    "gatherND": lambda i, **options: baseline.gather_nd(X.T, [[0, 0], [i, 1]], **options),
    "scatterElements": lambda i, **options: baseline.scatter_elements(X, [[0], [i]], [[8], [9]], axis=1, **options),
    "scatterND": lambda i, **options: baseline.scatter_nd(X.T, [[1, 0], [i, 1]], [8, 9], **options),
}


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize(("index", "nearest"), [(3, 2), (-4, 0), (2**63 - 1, 2), (-(2**63), 0), (2**32 - 1, 2)])
def test_indices_are_strict_unless_clamped(either_evaluator, name, index, nearest):
    with pytest.raises(IndexError) as caught:
        INDEXED[name](index)
    assert str(caught.value) == f"{name}: indices[1, 0] is {index}, outside the range [-3, 3)"
    np.testing.assert_array_equal(INDEXED[name](index, out_of_bounds="clamp"), INDEXED[name](nearest))
    np.testing.assert_array_equal(INDEXED[name](nearest - 3), INDEXED[name](nearest))


REFUSED = [
    (lambda: baseline.gather(X, [0], axis=2), "gather: axis is 2, but must be less than the rank, 2"),
    (lambda: baseline.gather(X, [0], axis=-1), "gather: axis needs an integer from 0 to 4294967295, not -1"),
    (lambda: baseline.gather(X, [0], axis=True), "gather: axis needs an integer"),
    (lambda: baseline.gather(X, [0], 1), "gather: options must be given by keyword"),
    (lambda: baseline.gather(X), "gather: indices is missing"),
    (lambda: baseline.gather(X, [0], input=X), "gather: input is given twice"),
    (lambda: baseline.gather(X, [0], axes=1), "gather: there is no keyword 'axes'"),
    (lambda: baseline.gather(X, [0.5]), "gather: indices is [0.5], which does not fit int32 or uint32 or int64"),
    (lambda: baseline.gather(X, X), "gather: indices has data type float32, but must be int32 or uint32 or int64"),
    (lambda: baseline.gather(X, [0], out_of_bounds="wrap"), "not 'wrap'"),
    (lambda: baseline.add(X, X.astype("float16")), "add: b has data type float16, but must be float32, like a"),
    (lambda: baseline.add(X, X.T, label="sum"), "add [sum]: the shapes of a [2, 3] and b [3, 2] cannot be broadcast"),
    (lambda: baseline.add(ones(2, data_type="uint8"), 256), "add: b is 256, which does not fit uint8"),
    (lambda: baseline.add(ones(2, data_type="int32"), 0.5), "add: b is 0.5, which does not fit int32"),
    (lambda: baseline.relu(X.astype("int16")), "relu: input has data type int16"),
    (lambda: baseline.relu("text"), "relu: input is 'text'"),
    (lambda: baseline.relu(None), "relu: input is None"),
    (lambda: baseline.relu([[1], [1, 2]]), "relu: input is not a rectangular array"),
    (lambda: baseline.relu(ones(2, 0)), "relu: input has shape [2, 0]"),
    (lambda: baseline.relu(ones(*[1] * 17)), "relu: input has rank 17"),
    (lambda: baseline.identity([2**63 + 1, -1]), "identity: input is [9223372036854775809, -1], which does not fit"),
    (lambda: baseline.elu(X, alpha=np.inf), "elu: alpha needs a finite number, not inf"),
    (lambda: baseline.clamp(X, min_value=2, max_value=1), "clamp: minValue 2 is greater than maxValue 1"),
    (lambda: baseline.pad(X, [0, 0], [0, 0], mode="wrap"), "pad: mode needs one of constant, edge, reflection"),
    (lambda: baseline.pad(X, [2, 0], [0, 0], mode="reflection"), "pad: beginningPadding is [2, 0]"),
    (lambda: baseline.slice(X, [0, 1], [2, 3]), "slice: starts [0, 1] plus sizes [2, 3] must not exceed"),
    (lambda: baseline.concat([], 0), "concat: inputs gives 0 tensors"),
    (lambda: baseline.concat(X, 0), "concat: inputs must be a list of arrays"),
    (lambda: baseline.split(X, 0), "split: splits gives 0 tensors"),
    (lambda: baseline.expand(X, [2**30, 2, 3]), "expand: output has shape [1073741824, 2, 3]"),
    (lambda: baseline.conv2d(X, X), "conv2d: input has rank 2, but must have rank 4"),
    (lambda: baseline.conv2d(IMAGE, ones(1, 3, 1, 1), groups=0), "conv2d: groups is [0]"),
    (lambda: baseline.conv2d(IMAGE, ones(1, 3, 5, 1)), "conv2d: output has shape [1, 1, 0, 1]"),
    (lambda: baseline.resample2d(IMAGE, scales=[1e-50, 1]), "resample2d: scales is [0.0, 1.0]"),
    (lambda: baseline.arg_max(X, 0, output_data_type="uint8"), "argMax: outputDataType is uint8"),
]


@pytest.mark.parametrize(("call", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_refusal_names_its_cause(call, message):
    with np.errstate(all="raise"), pytest.raises(TypeError, match=re.escape(message)):
        call()


CONVERSIONS = [
    (lambda: baseline.add(X[0], 1), "float32", [1, 2, 3]),
    (lambda: baseline.sub([1, 1, 1], X[0]), "float32", [1, 0, -1]),
    (lambda: baseline.add([1, 2], [3, 4]), "int64", [4, 6]),
    (lambda: baseline.mul([1, 2], 0.5), "float64", [0.5, 1]),
    (lambda: baseline.concat([[1], [0.5]], 0), "float64", [1, 0.5]),
    (lambda: baseline.concat([[7], X[0]], 0), "float32", [7, 0, 1, 2]),
    (lambda: baseline.where([True, False], 1, 0.5), "float64", [1, 0.5]),
    (lambda: baseline.where(X[0] > 0, X[0], -1), "float32", [-1, 1, 2]),
    (lambda: baseline.sqrt([4, 2]), "float64", [2, 2**0.5]),
    (lambda: baseline.identity([2**64 - 1, 1]), "uint64", [2**64 - 1, 1]),
    (lambda: baseline.add(ones(2, data_type="uint64"), [2**64 - 2, 1]), "uint64", [2**64 - 1, 2]),
    (lambda: baseline.add(ones(1, data_type="float16"), [1e-9]), "float16", [1]),
    (lambda: baseline.logical_not([True, False]), "uint8", [0, 1]),
    (lambda: baseline.reduce_all(X > 0, axes=np.array([1])), "uint8", [0, 1]),
    (lambda: baseline.neg(X[0].astype(">f4")), "float32", [0, -1, -2]),
    (lambda: baseline.neg(np.float16(2)), "float16", -2),
    (lambda: baseline.gather(X[1], -1), "float32", 5),
    (lambda: baseline.reduce_sum(input=X, axes=None), "float32", 15),
]


@pytest.mark.parametrize(("call", "data_type", "values"), CONVERSIONS)
def test_lists_numbers_and_booleans(call, data_type, values):
    with np.errstate(all="raise"):
        result = call()
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, data_type, values)


def crop(box, size, **options):
    return baseline.crop_and_resize(IMAGE, np.float32([box]), [0], size, **options)[0, ..., 0].tolist()


def test_crop_and_resize(either_evaluator):
    assert crop([0, 0, 1, 1], [3, 4]) == IMAGE[0, ..., 0].tolist()
    assert crop([1, 1, 0, 0], [3, 4]) == IMAGE[0, ::-1, ::-1, 0].tolist()
    assert crop([0, 0, 0.5, 1], [2, 3]) == [[0, 1.5, 3], [4, 5.5, 7]]
    assert crop([0, 0, 0.5, 1], [2, 3], method="nearest") == [[0, 2, 3], [4, 6, 7]]
    assert crop([0, 0, 1, 1], [1, 1]) == [[5.5]]
    assert crop([0, -1, 0, 2], [1, 4], extrapolation_value=0.25) == [[0.25, 0, 3, 0.25]]
    assert crop([0, 0, np.nan, 1], [1, 2], extrapolation_value=-1) == [[-1, -1]]


def test_a_crop_sample_on_the_edge_is_inside():
    for start in np.linspace(0.01, 0.9, 30):
        for count in (7, 12, 50):
            assert crop([0, start, 0, 1], [1, count], extrapolation_value=-1)[0][-1] == 3
            assert crop([0, start, 0, 0], [1, count], extrapolation_value=-1)[0][-1] == 0


@pytest.mark.parametrize("index", [-1, 1])
def test_a_box_index_out_of_range_raises(either_evaluator, index):
    with pytest.raises(IndexError, match=re.escape(f"boxIndices[1] is {index}, outside the range [0, 1)")):
        baseline.crop_and_resize(IMAGE, [[0, 0, 1, 1]] * 2, [0, index], [2, 2])


def test_zero_boxes_give_an_empty_result(either_evaluator):
    result = baseline.crop_and_resize(IMAGE, ones(0, 4), [], [2, 5])
    assert (result.dtype, result.shape) == ("float32", (0, 2, 5, 1))


def test_an_unknown_evaluator_is_refused():
    with pytest.raises(ValueError, match="not 'fast'"), baseline.evaluator("fast"):
        pass


def test_importing_loads_no_heavy_library():
    program = "import sys, baseline; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    heavy = {"onnx", "onnxruntime", "playwright", "ai_edge_litert", "click", "rich", "jsonschema", "mpmath", "scipy"}
    assert not heavy.intersection(loaded)

"""The importer on ONNX's own node tests, with every input after the first made constant."""

import re
import warnings

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx
from onnx.reference import ReferenceEvaluator

from baseline.formats.onnx.importing import load_onnx
from baseline.support.errors import InputError

# These expect log(1 + tiny) more precisely than their nodes compute it, so they are compared with ONNX's evaluator.
TOO_PRECISE = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded.*")
# These expect the rounding errors of a softmax in float16 steps, so they are compared with exact values.
ROUNDED_IN_FLOAT16 = re.compile(r"test_attention_4d_causal_fp16.*")


def node_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        inputs, outputs = (
            [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in side]
            for side in case.data_sets[0]
        )
        if all(isinstance(x, np.ndarray | np.generic) for x in inputs + outputs):
            graph = case.model.graph
            named = [(info.name, np.asarray(x)) for info, x in zip(graph.input, inputs)]
            graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in named[1:])
            yield case, dict(named[:1]), {info.name: np.asarray(x) for info, x in zip(graph.output, outputs)}


def agrees(actual, expected, rtol, atol):
    expected = expected.view(np.uint8) if expected.dtype == bool else expected
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if "float" in expected.dtype.name:
        rtol = max(rtol, 2**-6) if expected.dtype == "bfloat16" else rtol  # as in ONNX's own runner
        return np.allclose(actual.astype(np.float64), expected.astype(np.float64), rtol, atol, equal_nan=True)
    return np.array_equal(actual, expected)


def causal_attention(q, k, v):
    weights = np.tril(np.exp(q @ k.mT / np.sqrt(q.shape[-1])))
    return weights / weights.sum(-1, keepdims=True) @ v


@pytest.mark.whole_suite
def test_most_pass_and_the_rest_are_refused():
    passed, wrong = [], []
    for case, inputs, expected in node_cases():
        try:
            graph = load_onnx(case.model, inputs=inputs)
        except InputError:
            continue
        actual = graph.compute({name: inputs[name] for name in graph.needed_inputs})
        if all(agrees(actual[name], array, case.rtol, case.atol) for name, array in expected.items()):
            passed.append(case.name)
        elif TOO_PRECISE.fullmatch(case.name):
            for name, array in zip(expected, ReferenceEvaluator(case.model).run(None, inputs)):
                assert not agrees(array, expected[name], case.rtol, case.atol), case.name
                assert agrees(actual[name], array, case.rtol, case.atol), case.name
        elif ROUNDED_IN_FLOAT16.fullmatch(case.name):
            exact = causal_attention(*(x.astype(np.float64) for x in case.data_sets[0][0]))
            assert np.abs(actual["Y"] - exact).max() <= np.abs(expected["Y"] - exact).max(), case.name
        else:
            wrong.append(case.name)
    assert wrong == []
    originals = [name for name in passed if "_expanded" not in name]
    if onnx.__version__.startswith("1.24."):  # each release has other tests
        assert (len(passed), len(originals)) == (1457, 1006)
    else:
        assert len(originals) >= 800

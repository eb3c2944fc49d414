"""Run the tests that `baseline export-onnx` wrote, with only onnx and ONNX Runtime: python onnx_runner.py DIR"""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it must be set before onnxruntime is imported

import numpy as np
import onnx
import onnxruntime


def tensors(folder: Path, kind: str) -> dict[str, Any]:
    """Return the "input" or "output" tensors of one data set, by name."""
    protos = [onnx.load_tensor(path) for path in folder.glob(f"{kind}_*.pb")]
    return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


def check(test: Path) -> str:
    """Run the test in one folder, and return "pass", "fail" or "not run"."""
    model, data = onnx.load(test / "model.onnx"), json.loads((test / "data.json").read_bytes())
    onnx.checker.check_model(model, full_check=True)
    ends = {value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
    if ends & {onnx.TensorProto.INT4, onnx.TensorProto.UINT4}:
        return "not run"  # the engine's Python binding converts no 4-bit arrays
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(test / "model.onnx", options, providers=["CPUExecutionProvider"])
        for run in sorted(test.glob("test_data_set_*")):
            expected = tensors(run, "output")
            for got, want in zip(session.run(list(expected), tensors(run, "input")), expected.values()):
                np.testing.assert_allclose(got, want, data["rtol"], data["atol"], strict=True)
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error):
            return "not run"
        print(f"FAIL {data['name']!a}", error, sep="\n", flush=True)
        return "fail"
    return "pass"


def check_all(tests: list[Path]) -> Iterator[str]:
    """Yield each test's result. They run in another process, so that a crash of the engine costs only one test."""
    while tests:
        with ProcessPoolExecutor(1) as pool:
            try:
                while tests:
                    yield pool.submit(check, test := tests.pop(0)).result()
            except BrokenProcessPool:
                print(f"FAIL {test.name}: the engine crashed", flush=True)
                yield "fail"


if __name__ == "__main__":
    counts = Counter(check_all(sorted(Path(sys.argv[1]).glob("test_*"))))
    print(", ".join(f"{counts[status]} {status}" for status in ("pass", "fail", "not run")))
    sys.exit(1 if counts["fail"] or not counts["pass"] else 0)

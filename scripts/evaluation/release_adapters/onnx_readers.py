"""A program that runs ONNX models in one release of an engine or optimizer: `onnx_readers.py PACKAGE OPTIMIZATION`.

An old release may need its own Python and NumPy, so this file runs on Python 3.8 and imports nothing from baseline.
Requests and replies are pickles of built-in types. A request holds a model to load, or the inputs of a run.
"""

from __future__ import annotations

import io
import os
import pickle
import sys
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any
from unittest.mock import MagicMock

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    Run = Callable[[dict[str, Any]], list[Any]]  # from the inputs by name to the outputs, both in the model's order


def _onnxruntime(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    onnxruntime = import_module("onnxruntime")
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimizes else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda feeds: list(session.run(outputs, {value.name: feeds[value.name] for value in session.get_inputs()}))


def _onnx(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    evaluator = import_module("onnx.reference").ReferenceEvaluator(model)
    return lambda feeds: list(evaluator.run(outputs, feeds))


def _onnxscript(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    if optimizes:
        proto = import_module("onnx").load_model_from_string(model)
        model = import_module("onnxscript.optimizer").optimize(proto).SerializeToString()
    return _onnxruntime(model, outputs, optimizes=False)


def _onnxsim(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    if optimizes:
        proto = import_module("onnx").load_model_from_string(model)
        model = import_module("onnxsim").simplify(proto)[0].SerializeToString()
    return _onnxruntime(model, outputs, optimizes=False)


def _onnxslim(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    if optimizes:
        proto = import_module("onnx").load_model_from_string(model)
        model = import_module("onnxslim").slim(proto).SerializeToString()
    return _onnxruntime(model, outputs, optimizes=False)


def _opencv(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    net = import_module("cv2").dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    net.enableFusion(optimizes)

    def run(feeds: dict[str, Any]) -> list[Any]:
        for name, array in feeds.items():
            net.setInput(array, name)
        results = list(net.forward(outputs))
        if any(result is None for result in results):
            raise RuntimeError("forward returned None for an output")
        return results

    return run


def _openvino(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    openvino = import_module("openvino")
    core = (openvino if hasattr(openvino, "Core") else import_module("openvino.runtime")).Core()
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": "1"}
    if "EXECUTION_MODE_HINT" in core.get_property("CPU", "SUPPORTED_PROPERTIES"):
        config["EXECUTION_MODE_HINT"] = "ACCURACY"
    request = core.compile_model(core.read_model(model), "CPU", config).create_infer_request()

    def run(feeds: dict[str, Any]) -> list[Any]:
        for i, array in enumerate(feeds.values()):
            request.get_input_tensor(i).data[...] = array
        request.infer()
        return [tensor.data.copy() for tensor in request.output_tensors]

    return run


def _tf2onnx(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    if optimizes:
        proto = import_module("onnx").load_model_from_string(model)
        model = import_module("tf2onnx.graph").GraphUtil.optimize_model_proto(proto).SerializeToString()
    return _onnxruntime(model, outputs, optimizes=False)


def _tvm(model: bytes, outputs: list[str], optimizes: bool) -> Run:
    tvm, relax = import_module("tvm"), import_module("tvm.relax")
    module = import_module("tvm.relax.frontend.onnx").from_onnx(import_module("onnx").load_model_from_string(model))
    module = relax.transform.DecomposeOpsForInference()(module)
    if optimizes:
        module = relax.get_pipeline("zero")(module)  # folds constants and fuses operators
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())

    def run(feeds: dict[str, Any]) -> list[Any]:
        results = machine["main"](*map(tvm.runtime.tensor, feeds.values()))
        return [result.numpy() for result in ([results] if len(outputs) == 1 else results)]

    return run


# By the name of the package on PyPI: its module, and the function that loads a model.
READERS = {
    "apache-tvm": ("tvm", _tvm),
    "onnx": ("onnx", _onnx),
    "onnxruntime": ("onnxruntime", _onnxruntime),
    "onnxscript": ("onnxscript", _onnxscript),
    "onnxsim": ("onnxsim", _onnxsim),
    "onnxslim": ("onnxslim", _onnxslim),
    "opencv-python-headless": ("cv2", _opencv),
    "openvino": ("openvino", _openvino),
    "tf2onnx": ("tf2onnx", _tf2onnx),
}
# tf2onnx imports its converter, and with it these packages. Its optimizer of ONNX graphs uses none of them.
_UNUSED_BY_TF2ONNX = (
    *("requests", "requests.adapters", "urllib3.util.retry", "tensorflow", "tensorflow.core.framework"),
    *("tensorflow.python.framework", "tf2onnx.convert", "tf2onnx.shape_inference", "tf2onnx.tfonnx"),
)


def to_bytes(array: Any) -> bytes:
    """Return an array in NumPy's file format, which all releases read. Its pickles do not travel to older ones."""
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def from_bytes(data: bytes) -> Any:
    """Return the array that `to_bytes` wrote."""
    return np.load(io.BytesIO(data))


def main(package: str, optimization: str) -> None:
    """Write the release's version, and then answer each request with (error message, outputs)."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # engines print
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would report to Google Analytics
    if package == "tf2onnx":
        sys.modules.update({name: MagicMock(__version__="2.0") for name in _UNUSED_BY_TF2ONNX})
    module, load = READERS[package]
    import_module(module)
    reply: tuple[str, Any] = ("", metadata.version(package))
    while True:
        pickle.dump(reply, replies, protocol=4)
        replies.flush()
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            if "model" in request:
                run, reply = load(request["model"], request["outputs"], optimization != "none"), ("", None)
            else:
                results = run({name: from_bytes(data) for name, data in request["inputs"].items()})
                reply = ("", [to_bytes(result) for result in results])
        except Exception as error:
            reply = (f"{type(error).__name__}: {error}", None)


if __name__ == "__main__":
    main(*sys.argv[1:])

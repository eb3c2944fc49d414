"""The second batch: reported faults that were collected by fixed rules, and then used to improve the suites."""

from . import litert, onnx_runtime, openvino, pytorch, tfjs, tvm
from .collected import batch

__all__ = ["batch", "litert", "onnx_runtime", "openvino", "pytorch", "tfjs", "tvm"]

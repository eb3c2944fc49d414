"""Reports taken as they came, while the suite was being widened."""

from . import litert, onnx_runtime, openvino, pytorch, tfjs, tvm
from .collected import batch

__all__ = ["batch", "litert", "onnx_runtime", "openvino", "pytorch", "tfjs", "tvm"]

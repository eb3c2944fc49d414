"""The backend `onnxruntime`, which translates each graph to an ONNX model for ONNX Runtime."""

from .backend import OnnxRuntime

__all__ = ["OnnxRuntime"]

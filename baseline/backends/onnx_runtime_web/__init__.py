"""The backend `onnxruntime-web`: ONNX Runtime in a browser, on WebAssembly, WebGPU or WebNN."""

from .backend import OnnxRuntimeWeb

__all__ = ["OnnxRuntimeWeb"]

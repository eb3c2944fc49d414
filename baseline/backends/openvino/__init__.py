"""The backend `openvino`, which translates each graph to an ONNX model for OpenVINO."""

from .backend import OpenVino

__all__ = ["OpenVino"]

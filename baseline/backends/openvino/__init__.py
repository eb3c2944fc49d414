"""OpenVINO, given one ONNX model for each case."""

from .backend import OpenVino

__all__ = ["OpenVino"]

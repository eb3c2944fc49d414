"""The batch, and the releases that several of its faults share."""

from ...registry import Batch, OnRelease
from ...releases import Release

batch = Batch("fourth")

IN_OPENVINO_2025 = OnRelease(Release("openvino", "2025.4.0"), Release("openvino", "2026.5.1"))
ONNXSLIM_2024 = Release("onnxslim", "0.1.42")
ONNXSLIM_2025 = Release("onnxslim", "0.1.81", requirements=("colorama",))

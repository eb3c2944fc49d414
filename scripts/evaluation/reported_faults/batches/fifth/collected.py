"""The batch, and the releases that several of its faults share."""

from ...registry import Batch
from ...releases import Release

batch = Batch("fifth")

OPENCV_2021 = Release("opencv", "4.5.4.60", (("opset", "13"),), ("numpy==1.23.4",), "3.10")
FIXED_OPENVINO = Release("openvino", "2026.5.1")

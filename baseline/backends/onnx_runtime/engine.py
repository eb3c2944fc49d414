"""The calls into ONNX Runtime. Reproducers copy these functions, so they must use nothing from this package."""

import ctypes
import os
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it must be set before the import, or recent releases report usage

import onnxruntime as onnxruntime


def open_session(model: bytes, provider: str, level: str, threads: int) -> Any:
    """Return a session that runs every node on `provider`. If `threads` is 0, the engine chooses the count."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors arrive as exceptions
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    if provider != "CPUExecutionProvider":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        session = onnxruntime.InferenceSession(model, options, providers=[provider], enable_fallback=False)
    except Exception as error:
        raise error.__cause__ or error from None  # 1.22 retries despite enable_fallback; show the first error
    session.disable_fallback()
    if session.get_providers()[0] != provider:
        raise RuntimeError(f"{provider} did not load")
    return session


def run_plain(session: Any, feeds: dict[str, Any], outputs: list[str]) -> list[Any]:
    """Run a session, and return the named outputs in order."""
    return list(session.run(outputs, {name: np.asarray(array, order="C") for name, array in feeds.items()}))


def run_packed(session: Any, feeds: dict[str, Any], outputs: list[str]) -> list[Any]:
    """Run a session that may have 4-bit inputs or outputs, and return the named outputs in order.

    The engine's Python binding does not convert 4-bit arrays, so this copies their bytes: two elements in each, the
    first in the low bits.
    """
    codes = {"uint4": 21, "int4": 22}  # in ONNX's TensorProto

    def to_engine(array: Any) -> Any:
        if array.dtype.name not in codes:
            return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(array, order="C"))
        value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), codes[array.dtype.name])
        halves = np.pad(array.astype("int8").ravel() & 15, (0, array.size % 2)).astype("uint8")
        packed = (halves[::2] | halves[1::2] << 4).tobytes()
        ctypes.memmove(value.data_ptr(), packed, len(packed))
        return value

    def from_engine(value: Any) -> Any:
        data_type = next((name for name, code in codes.items() if code == value.element_type()), None)
        if data_type is None:
            return value.numpy().copy()
        count = int(np.prod(value.shape()))
        packed = np.frombuffer(ctypes.string_at(value.data_ptr(), (count + 1) // 2), "uint8")
        return np.stack([packed & 15, packed >> 4], axis=1).ravel()[:count].view(data_type).reshape(value.shape())

    values = {name: to_engine(array) for name, array in feeds.items()}
    return [from_engine(value) for value in session.run_with_ort_values(outputs, values)]

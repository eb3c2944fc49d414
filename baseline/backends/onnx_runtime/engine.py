"""The calls into ONNX Runtime. Reproducers copy these functions, so they must use nothing from this package."""

import ctypes
import importlib
import os
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it must be set before the import, or recent releases report usage

import onnxruntime as onnxruntime


def register_plugin(plugin: str) -> None:
    """Register a plug-in provider, given the path of its shared library or the name of its Python package."""
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    onnxruntime.set_default_logger_severity(3)  # it would warn of that variable
    path = plugin if os.path.isfile(plugin) else importlib.import_module(plugin).get_library_path()
    onnxruntime.register_execution_provider_library("plugin", os.path.abspath(path))


def plugin_devices() -> list[Any]:
    """Return the devices that the registered plug-in providers offer."""
    devices = onnxruntime.get_ep_devices() if hasattr(onnxruntime, "get_ep_devices") else []
    return [device for device in devices if "library_path" in device.ep_metadata]


def open_session(
    model: bytes, provider: str, level: str, threads: int, given: Any = None, may_fall_back: bool = False
) -> Any:
    """Return a session on `provider`, with the provider's options in `given`. With 0 `threads`, the engine chooses.

    Every node must run on the provider, unless `may_fall_back` lets the CPU take some.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would keep cores busy
    options.log_severity_level = 4  # errors arrive as exceptions
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    providers: Any = [(provider, given) if given else provider]
    if provider != "CPUExecutionProvider":
        entry = "record_ep_graph_assignment_info" if may_fall_back else "disable_cpu_ep_fallback"
        options.add_session_config_entry(f"session.{entry}", "1")
        if devices := [device for device in plugin_devices() if device.ep_name == provider]:
            options.add_provider_for_devices(devices[:1], given or {})
            providers = None
    try:
        session = onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=False)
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
    """Run a session that may have inputs or outputs of types that NumPy lacks, and return the named outputs in order.

    The engine's Python binding does not convert such arrays, so this copies their bytes. A byte holds two 4-bit
    elements, the first in the low bits.
    """
    codes = {"bfloat16": 16, "float8_e4m3fn": 17, "uint4": 21, "int4": 22}  # in ONNX's TensorProto

    def to_engine(array: Any) -> Any:
        if array.dtype.name not in codes:
            return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(array, order="C"))
        value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), codes[array.dtype.name])
        packed = array.tobytes()
        if array.dtype.name.endswith("int4"):
            halves = np.pad(array.astype("int8").ravel() & 15, (0, array.size % 2)).astype("uint8")
            packed = (halves[::2] | halves[1::2] << 4).tobytes()
        ctypes.memmove(value.data_ptr(), packed, len(packed))
        return value

    def from_engine(value: Any) -> Any:
        data_type = next((name for name, code in codes.items() if code == value.element_type()), None)
        if data_type is None:
            return value.numpy().copy()
        count = int(np.prod(value.shape()))
        if not data_type.endswith("int4"):
            data = ctypes.string_at(value.data_ptr(), count * np.dtype(data_type).itemsize)
            return np.frombuffer(data, data_type).reshape(value.shape())
        packed = np.frombuffer(ctypes.string_at(value.data_ptr(), (count + 1) // 2), "uint8")
        return np.stack([packed & 15, packed >> 4], axis=1).ravel()[:count].view(data_type).reshape(value.shape())

    values = {name: to_engine(array) for name, array in feeds.items()}
    return [from_engine(value) for value in session.run_with_ort_values(outputs, values)]

"""The calls into OpenVINO. Reproducers copy these functions, so they must use nothing from this package."""

import sys
from typing import Any

import numpy as np


def import_openvino() -> Any:
    """Import and return `openvino` with its telemetry package blocked, which would report to Google Analytics."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def compile_model(core: Any, model: bytes, device: str, precision: str) -> Any:
    """Compile a serialized ONNX model for `device`, in OpenVINO's accuracy mode.

    In its default mode the engine uses bfloat16 where the CPU has it, and quantizes the activations of layers with
    quantized weights.
    """
    config: dict[str, Any] = {"EXECUTION_MODE_HINT": "ACCURACY", "INFERENCE_PRECISION_HINT": precision}
    if device == "CPU":
        config["ENABLE_CPU_PINNING"] = False  # with pinning, all workers would share one core
    return core.compile_model(core.read_model(model), device, config)


def infer(request: Any, feeds: list[Any]) -> list[Any]:
    """Run a request on inputs in the model's order, and return its outputs. 4-bit values are packed, low bits first."""
    for i, array in enumerate(feeds):  # by position, as OpenVINO renames an input that is also an output
        if array.dtype.name in ("int4", "uint4"):
            halves = np.pad(array.astype("int8").ravel() & 15, (0, array.size % 2)).astype("uint8")
            request.get_input_tensor(i).data.view("uint8")[...] = halves[::2] | halves[1::2] << 4
        else:  # the binding shows a type that NumPy lacks as another of the same size
            data = request.get_input_tensor(i).data
            (data if issubclass(array.dtype.type, np.number) else data.view(array.dtype))[...] = array
    request.infer()
    results = []
    for tensor in request.output_tensors:
        array, shape = tensor.data.copy(), tuple(tensor.shape)
        if packed := {"i4": "int4", "u4": "uint4"}.get(tensor.element_type.get_type_name()):
            halves = np.stack([array.view("uint8") & 15, array.view("uint8") >> 4], axis=-1)
            array = halves.ravel()[: tensor.size].view(packed).reshape(shape)
        elif narrow := {"bf16": "bfloat16", "f8e4m3": "float8_e4m3fn"}.get(tensor.element_type.get_type_name()):
            array = array.view(narrow).reshape(shape)
        results.append(array)
    return results

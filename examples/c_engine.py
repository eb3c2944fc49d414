"""A backend that calls the kernels of a shared library. It needs no change for new kernels; see c_engine.c."""

import ctypes
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import baseline
from baseline.backends import Backend, CaseGraph, Unsupported


class Tensor(ctypes.Structure):
    """The struct of the same name in c_engine.c."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        *((name, ctypes.c_int64) for name in ("rank", "count", "element_size")),
    )


def to_c(value: Any, idl_type: str = "") -> Any:
    """Return a value as the C argument that c_engine.c describes. `idl_type` is its parameter's type in the spec."""
    if idl_type in ("double", "MLNumber"):
        return ctypes.c_double(math.nan if value is None else value)
    if value is None:
        return None
    if isinstance(value, str):
        return ctypes.c_char_p(value.encode())
    if isinstance(value, np.ndarray):
        shape = (ctypes.c_int64 * value.ndim)(*value.shape)
        tensor = Tensor(value.ctypes.data, value.dtype.name.encode(), shape, value.ndim, value.size, value.itemsize)
        tensor.array = value  # keeps the data alive during the call
        return ctypes.pointer(tensor)
    if "sequence<ML" in idl_type:
        items = [to_c(item) for item in value]
        return (type(items[0]) * (len(items) + 1))(*items)
    if "sequence<" in idl_type:
        return to_c(np.array(value, np.float64 if "float" in idl_type else np.int64))
    return ctypes.c_int64(value)


class CEngine(Backend):
    """A backend whose operators are the functions `webnn_NAME` of a shared library."""

    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(str(Path(library).resolve()))
        self.operators = [name for name in baseline.op_support_limits() if hasattr(self.library, f"webnn_{name}")]

    def run(self, graph: CaseGraph) -> dict[str, NDArray[Any]]:
        graph.validate()  # raises TypeError for an invalid graph, so that no kernel sees one
        values = {name: np.array(array, order="C") for name, array in graph.inputs.items()}
        for node in graph.nodes:
            given = node.resolved(graph.tensors) | node.with_operands(values.__getitem__)
            arguments = [to_c(given[p.name], p.type) for p in node.operator.parameters.values() if p.name != "label"]
            outputs = [np.empty(output.shape, output.data_type) for output in node.define(graph.tensors)]
            for output in outputs:  # so that an element that the kernel skips is wrong, and the same on every run
                output.reshape(-1).view(np.uint8).fill(0x7B)
            kernel = getattr(self.library, f"webnn_{node.name}")
            kernel.restype = ctypes.c_char_p
            if reason := kernel(*arguments, *map(to_c, outputs)):
                raise Unsupported(reason.decode())
            values.update(zip(node.outputs, outputs))
        return {name: values[name] for name in graph.outputs}

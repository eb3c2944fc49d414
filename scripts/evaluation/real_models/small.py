"""Helpers for writing small ONNX models in tests."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from baseline.core.data_types import Array


def model_of(
    body: str,
    inputs: Mapping[str, Array],
    constants: Mapping[str, ArrayLike] | None = None,
    *,
    outputs: Iterable[str] = ("y",),
    opset: int = 21,
) -> onnx.ModelProto:
    """Build a model from `body`, its nodes in ONNX's text syntax. The arrays in `inputs` give only types and shapes."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} g () => () {{ {body} }}")
    for name, array in inputs.items():
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, kind, array.shape))
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(a), n) for n, a in (constants or {}).items())
    return model


def symbolic(model: onnx.ModelProto, **shapes: Iterable[str]) -> onnx.ModelProto:
    """Give names to the leading dimensions of some inputs, and return the model. An empty name keeps a fixed size."""
    for info in model.graph.input:
        for size, name in zip(info.type.tensor_type.shape.dim, shapes.get(info.name, ())):
            if name:
                size.dim_param = name
    return model


def noise(*shape: int, dtype: Any = np.float32) -> Array:
    """Return random data that depends only on the shape and type: standard normal floats, or integers of any value."""
    random = np.random.default_rng([0, *shape])
    if np.dtype(dtype).kind == "f":
        return np.asarray(random.standard_normal(shape), dtype)
    return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))

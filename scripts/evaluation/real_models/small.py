"""Small ONNX models, written as text."""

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
    """`inputs` and `constants` are arrays by name; `body` is nodes in ONNX's text syntax."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} g () => () {{ {body} }}")
    for name, array in inputs.items():
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, kind, array.shape))
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(a), n) for n, a in (constants or {}).items())
    return model


def noise(*shape: int, dtype: Any = np.float32) -> Array:
    random = np.random.default_rng([0, *shape])
    if np.dtype(dtype).kind == "f":
        return np.asarray(random.standard_normal(shape), dtype)
    return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))

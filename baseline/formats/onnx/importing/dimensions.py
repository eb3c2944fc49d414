"""Fixing the shapes of a model's inputs, from the sizes of named dimensions and from sample arrays."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
from onnx import TensorShapeProto, ValueInfoProto, helper

from ....core.data_types import Array
from ....support.errors import InputError, brief, suggestion
from .limits import check_elements
from .values import Value, webnn_type_name


def resolve_inputs(
    declared: Sequence[ValueInfoProto], dims: Mapping[str, int], arrays: Mapping[str, Array]
) -> tuple[list[Value], dict[str, int]]:
    """Return the model's inputs with fixed shapes, and the size of each symbolic dimension.

    A dimension without a name is called INPUT:AXIS. Raises InputError if a size is missing or an array does not fit.
    """
    for name in arrays:
        if name not in (names := [info.name for info in declared]):
            raise InputError(f"there is no input {brief(name)}; the inputs are {brief(names, 300)}")
    shapes = {info.name: declared_shape(info, arrays.get(info.name)) for info in declared}
    symbols = dict.fromkeys(size for shape in shapes.values() for size in shape if isinstance(size, str))
    sizes = {name: _checked_size(name, size, list(symbols)) for name, size in dims.items()}
    for name, array in arrays.items():
        sizes = {size: n for size, n in zip(shapes[name], array.shape) if isinstance(size, str)} | sizes
    inputs = []
    for info in declared:
        shape = [sizes.get(size, size) if isinstance(size, str) else size for size in shapes[info.name]]
        dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        if info.name in arrays:
            _check_array(info.name, arrays[info.name], dtype, shape)
        inputs.append((info.name, dtype, shape))
    if unset := [symbol for symbol in symbols if symbol not in sizes]:
        raise InputError(
            f"no size is set for {', '.join(map(brief, unset))}; give each with --dim NAME=N, or in Python with dims="
        )
    return [_input(name, dtype, tuple(map(int, shape))) for name, dtype, shape in inputs], sizes


def _input(name: str, dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> Value:
    """Return an input's value. An empty input, such as a decoder's first cache, becomes a constant."""
    check_elements(shape)
    return Value(name, dtype, shape, None if all(shape) else np.empty(shape, dtype))


def declared_shape(info: ValueInfoProto, array: Array | None) -> list[int | str]:
    """Return an input's shape, with a name in place of each symbolic dimension."""
    tensor = info.type.tensor_type
    if tensor.elem_type not in helper.get_all_tensor_dtypes():
        raise InputError(f"input {brief(info.name)} is not a tensor")
    if not tensor.HasField("shape"):
        if array is None:
            raise InputError(f"input {brief(info.name)} has no declared shape; give an array for it")
        return list(array.shape)
    return [_declared_size(size, f"{info.name}:{axis}") for axis, size in enumerate(tensor.shape.dim)]


def _declared_size(size: TensorShapeProto.Dimension, default_name: str) -> int | str:
    if size.HasField("dim_value") and size.dim_value >= 0:
        return size.dim_value
    return default_name if size.dim_param in ("", "?") else size.dim_param


def _checked_size(name: str, size: object, symbols: list[str]) -> int:
    if name not in symbols:
        hint = suggestion(str(name), symbols) or (f"; it has {brief(symbols, 300)}" if symbols else "; all are fixed")
        raise InputError(f"the model has no dimension {brief(name)}{hint}")
    if not isinstance(size, Integral) or int(size) < 0:
        raise InputError(f"dimension {brief(name)} must be a non-negative integer, not {brief(size)}")
    return int(size)


def _check_array(name: str, array: Array, dtype: np.dtype[np.generic], shape: list[int | str]) -> None:
    if webnn_type_name(array.dtype) != webnn_type_name(dtype) or list(array.shape) != shape:
        raise InputError(f"input {brief(name)} is {array.dtype} {list(array.shape)}, but must be {dtype} {shape}")

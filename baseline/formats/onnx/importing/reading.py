"""Reading an ONNX file and its external data, and checking that they are usable."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ....core.data_types import Array
from ....support.errors import InputError, brief
from .functions import check_inlined_size, inline_functions
from .limits import MAX_FILE_BYTES, OLDEST_OPSET, MemoryBudget, check_limit

_NOT_ONNX = "not an ONNX model, or one that is cut short"


def read_model(source: Path | ModelProto, budget: MemoryBudget) -> tuple[ModelProto, dict[str, Array]]:
    """Return the model, without its initializers and with its functions inlined, and the initializers as arrays."""
    if isinstance(source, Path):
        path, model = source, _parse(source)
    else:
        path, model = None, ModelProto()
        model.CopyFrom(source)
    _check_structure(model)
    for tensor in (*model.graph.initializer, *_inner_tensors(model)):
        budget.reserve(tensor.dims, _item_bytes(tensor))
    weights = {tensor.name: to_array(_with_data(tensor, path)) for tensor in model.graph.initializer}
    for tensor in _inner_tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor.CopyFrom(_with_data(tensor, path))
    inputs = [info for info in model.graph.input if info.name not in weights]
    model.graph.ClearField("initializer")
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    model = ModelProto.FromString(model.SerializeToString())  # protobuf frees a message's memory only as a whole
    return inline_functions(model) if model.functions else model, weights


def opsets_of(owner: ModelProto | onnx.FunctionProto) -> dict[str, int]:
    """Return the opset version of each domain that a model or function imports."""
    return {domain_of(entry): entry.version for entry in owner.opset_import}


def domain_of(owner: NodeProto | onnx.OperatorSetIdProto) -> str:
    """Return the domain of a node or opset. The standard domain is the empty string."""
    return "" if owner.domain == "ai.onnx" else owner.domain


def subgraphs(node: NodeProto) -> list[GraphProto]:
    """Return the graphs in a node's attributes, such as the branches of an If."""
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def to_array(tensor: TensorProto) -> Array:
    """Return a tensor's data, or raise InputError if it is damaged."""
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"tensor {brief(tensor.name)} is damaged: {error}") from None


def _parse(path: Path) -> ModelProto:
    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "the file has {} bytes")
        model: ModelProto = ModelProto.FromString(path.read_bytes())
    except OSError as error:
        raise InputError(error.strerror) from None
    except DecodeError:
        raise InputError(_NOT_ONNX) from None
    return model


def _check_structure(model: ModelProto) -> None:
    """Raise InputError if the model is not ONNX, is too large, or needs an opset or feature that is not supported."""
    # Protobuf gives bytes for a name that is not UTF-8.
    if not (model.graph.output and model.opset_import and all(isinstance(name, str) for name in _names(model))):
        raise InputError(_NOT_ONNX)
    check_inlined_size(model)
    if model.graph.sparse_initializer:
        raise InputError("sparse initializers are not supported")
    opset, newest = opsets_of(model).get("", OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if opset < OLDEST_OPSET:
        raise InputError(f"opset {opset} is older than {OLDEST_OPSET}; upgrade the model with onnx.version_converter")
    if opset > newest:
        raise InputError(f"opset {opset} is newer than {newest}, the newest that the installed onnx package knows")


def _names(model: ModelProto) -> Iterator[object]:
    graph = model.graph
    yield from (entry.domain for entry in model.opset_import)
    yield from (item.name for item in (*graph.input, *graph.output, *graph.initializer))
    yield from (size.dim_param for info in graph.input for size in info.type.tensor_type.shape.dim)
    for node in graph.node:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output, *(a.name for a in node.attribute))


def _inner_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Yield the tensors in attributes and subgraphs, those of local functions included."""

    def within(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
        for node in nodes:
            yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
            for graph in subgraphs(node):
                yield from graph.initializer
                yield from within(graph.node)

    for nodes in (model.graph.node, *(function.node for function in model.functions)):
        yield from within(nodes)


def _item_bytes(tensor: TensorProto) -> int:
    if tensor.data_type not in helper.get_all_tensor_dtypes() or min(tensor.dims, default=0) < 0:
        raise InputError(f"tensor {brief(tensor.name)} is damaged: it has no valid data type and shape")
    return helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def _with_data(tensor: TensorProto, model_path: Path | None) -> TensorProto:
    """Return the tensor with any external data read into it. That data must lie in the model's folder."""
    if tensor.data_location != TensorProto.EXTERNAL:
        return tensor
    fields = {entry.key: entry.value for entry in tensor.external_data}
    location = fields.get("location", "")
    title = f"the data of {brief(tensor.name)} is in {brief(location)}"
    if model_path is None:
        raise InputError(f"{title}; give the model's path, so that it can be found")
    max_bytes = _item_bytes(tensor) * math.prod(tensor.dims)
    try:
        path = (model_path.parent / location).resolve()
        # Hugging Face's cache links a model and its data to two files in another folder.
        linked = path.parent == model_path.resolve().parent and not {"..", "/"} & set(Path(location).parts)
        if not (linked or path.is_relative_to(model_path.parent.resolve())):
            raise InputError(f"{title}, which is outside the model's folder")
        if not path.is_file():
            raise InputError(f"{title}, which is missing; keep it beside the model")
        offset, length = int(fields.get("offset", 0)), int(fields.get("length", max_bytes))
        if offset < 0 or not 0 <= length <= max_bytes:
            raise ValueError("its offset or length does not fit the tensor")
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(length)
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{title}, which cannot be read: {error}") from None
    if len(data) < length and "length" in fields:
        raise InputError(f"{title}, which is cut short")
    return TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims, raw_data=data)

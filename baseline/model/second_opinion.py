"""Computing an ONNX node that the reference cannot express, with ONNX's own evaluator or with ONNX Runtime."""

import atexit
import pickle
import threading
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, ValueInfoProto, helper

from ..backends.process import Process, python_module
from ..core.data_types import Array
from ..formats.onnx.importing.reading import subgraphs
from ..formats.onnx.importing.translating import names_read
from ..formats.onnx.importing.values import BOOL, Value
from .second_opinion_worker import EVALUATOR, RUNTIME

TIMEOUT = 60.0  # seconds for one node
_RANDOM = ("Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
_IR_VERSION = 10  # old enough for every ONNX Runtime that is supported
_turn = threading.Lock()  # threads share one worker process


class NoOpinion(Exception):
    """Raised if an implementation cannot compute a node. The message says why."""


def sources() -> list[str]:
    """Return the installed ONNX implementations that can give a second opinion, the quickest first."""
    return [RUNTIME, EVALUATOR] if find_spec("onnxruntime") else [EVALUATOR]


def is_random(node: NodeProto) -> bool:
    """Return whether a node draws random numbers. A Dropout that the importer refuses is one in training mode."""
    inner = (each for graph in subgraphs(node) for each in graph.node)
    return node.op_type in (*_RANDOM, "Dropout") or any(each.op_type != "Dropout" and is_random(each) for each in inner)


def first_opinion(node: NodeProto, owner: ModelProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return a node's outputs from the first implementation that can compute it. May raise NoOpinion."""
    problems = []
    for source in sources():
        try:
            return opinion(source, node, owner, inputs)
        except NoOpinion as problem:
            problems.append(problem)
    raise problems[0]


def opinion(source: str, node: NodeProto, owner: ModelProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Run a node of the model `owner` in `source`, ONNX Runtime or ONNX's evaluator. Raise NoOpinion if it cannot.

    Arrays have ONNX's types, so they may be bool. A sequence or another value that is no tensor is held in an array of
    shape () and type object.
    """
    feeds = {name: _unwrapped(inputs[name]) for name in names_read(node)}
    with _turn:
        results = _ask(source, model_of_node(node, owner, feeds).SerializeToString(), feeds)
    if isinstance(results, str):
        raise NoOpinion(results.strip().partition("\n")[0])
    return {name: _wrapped(result) for name, result in zip(filter(None, node.output), results)}


def model_of_node(node: NodeProto, owner: ModelProto, feeds: Mapping[str, Any]) -> ModelProto:
    """Return a model of one node that takes these inputs. A random node gets a seed, so that runs are repeatable."""
    outputs = [ValueInfoProto(name=name) for name in node.output if name]
    graph = helper.make_graph([node], "node", [_declaration(name, x) for name, x in feeds.items()], outputs)
    if node.op_type in _RANDOM and all(attribute.name != "seed" for attribute in node.attribute):
        graph.node[0].attribute.append(helper.make_attribute("seed", 1.0))
    return ModelProto(graph=graph, opset_import=owner.opset_import, ir_version=_IR_VERSION)


def in_onnx_type(value: Value, array: Array) -> Array:
    """Return the array of a value as bool if ONNX has it so. Everywhere else, such an array is uint8."""
    return array.astype(BOOL) if value.dtype == BOOL else array


def in_webnn_type(array: Array) -> Array:
    """Return a bool array as uint8, and any other as it is."""
    return array.view(np.uint8) if array.dtype == BOOL else array


def _declaration(name: str, value: Any) -> ValueInfoProto:
    if isinstance(value, list):
        dtype = value[0].dtype if value and isinstance(value[0], np.ndarray) else np.dtype(np.float32)
        return helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
    if isinstance(value, np.ndarray):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
    return ValueInfoProto(name=name)


def _wrapped(result: Any) -> Array:
    if isinstance(result, np.ndarray | np.generic):
        return np.asarray(result, object if result.dtype.kind == "U" else None, order="C")
    holder = np.empty((), object)
    holder[()] = result
    return holder


def _unwrapped(array: Array) -> Any:
    is_wrapped = array.dtype == object and not array.ndim and not isinstance(array[()], str)
    return array[()] if is_wrapped else np.asarray(array, order="C")


@cache
def _process() -> Process:
    process = Process(python_module(f"{__package__}.second_opinion_worker"))
    atexit.register(process.stop)
    return process


def _ask(source: str, model: bytes, feeds: Mapping[str, Any]) -> list[Any] | str:
    """Return the outputs that the worker process computes, or a message on why there are none."""
    process, reply = _process(), None
    try:
        line = process.exchange([pickle.dumps((source, model, feeds))], 32, TIMEOUT)
        if line and len(data := process.read(int(line), TIMEOUT) or b"") == int(line):
            reply = data
    finally:
        if reply is None:  # also after an interruption, which leaves a reply unread
            process.stop()
            _process.cache_clear()
    result: list[Any] | str = pickle.loads(reply) if reply else f"{source} crashed, or took over {TIMEOUT:g} s"
    return result

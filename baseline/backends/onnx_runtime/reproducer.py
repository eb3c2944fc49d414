"""A script that shows one case in ONNX Runtime, and needs nothing from this project."""

from collections.abc import Mapping

from onnx import TensorProto

from ...core.data_types import Array
from ...fixtures.case import Case
from ...formats.onnx.lowering.model import IR_VERSION, OPSET, Step
from ...formats.onnx.lowering.translate import translate
from ..interface import check_setting
from ..script_parts import array_source, listing, script
from .backend import DEFAULT_OPTIMIZATION, DEFAULT_PROVIDER, OPTIMIZATION_LEVELS

SUFFIX = ".py"

_IMPORTS = ("import onnx", "import onnxruntime", "from onnx import TensorProto, helper, numpy_helper")
_RUN = """\
graph = helper.make_graph(
    nodes,
    "case",
    [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape) for n, a in feeds.items()],
    [onnx.ValueInfoProto(name=name) for name in outputs.values()],
    [numpy_helper.from_array(array, name) for name, array in initializers.items()],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", {opset})], ir_version={ir_version})

print("ONNX Runtime", onnxruntime.__version__, flush=True)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.{level}
session = onnxruntime.InferenceSession(
    model.SerializeToString(), options, providers=[{provider!a}], enable_fallback=False
)
got = dict(zip(outputs, session.run(list(outputs.values()), feeds)))"""


def reproducer(case: Case, settings: Mapping[str, str]) -> str:
    optimization = settings.get("optimization", DEFAULT_OPTIMIZATION)
    level = OPTIMIZATION_LEVELS[check_setting("optimization", optimization, OPTIMIZATION_LEVELS)]
    model = translate(case.graph)
    body = [
        _arrays_source("feeds", model.feeds),
        _arrays_source("initializers", model.initializers),
        listing("nodes", "[]", map(_node_source, model.steps)),
        f"outputs = {model.outputs!a}",
        _RUN.format(
            opset=OPSET, ir_version=IR_VERSION, level=level, provider=settings.get("provider", DEFAULT_PROVIDER)
        ),
    ]
    return script(case, _IMPORTS, body)


def _arrays_source(variable: str, arrays: Mapping[str, Array]) -> str:
    return listing(variable, "{}", (f"{name!r}: {array_source(array)}" for name, array in arrays.items()))


def _node_source(step: Step) -> str:
    attributes = [
        f"to=TensorProto.{TensorProto.DataType.Name(value)}" if name == "to" else f"{name}={value!r}"
        for name, value in step.attributes.items()
    ]
    return f"helper.make_node({', '.join([repr(step.operator), repr(step.inputs), repr(step.outputs), *attributes])})"

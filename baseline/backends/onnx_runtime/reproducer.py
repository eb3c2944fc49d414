"""ONNX Runtime's part of a reproducer."""

from collections.abc import Callable, Sequence
from typing import Any

from ...formats.onnx.lowering.model import Model
from .. import onnx_script
from ..script_parts import function_source
from .engine import open_session, run_packed

_IMPORTS = """\
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

print("ONNX Runtime", onnxruntime.__version__, flush=True)"""

_RUN = """\
session = open_session(model.SerializeToString(), {arguments})

def run(feeds):
    results = {call}(session, {{fed[name]: array for name, array in feeds.items()}}, list(wanted.values()))
    return dict(zip(wanted, results))"""


def preamble(call: Callable[..., Any]) -> list[str]:
    modules = "import ctypes\nimport os" if call is run_packed else "import os"
    return [modules, onnx_script.IMPORTS, _IMPORTS, function_source(open_session) + "\n" + function_source(call)]


def build_source(model: Model, session_arguments: Sequence[Any], call: Callable[..., Any]) -> list[str]:
    return [
        *onnx_script.model_source(model.to_proto()),
        f"fed, wanted = {model.feeds!a}, {model.outputs!a}",
        _RUN.format(arguments=", ".join(map(ascii, session_arguments)), call=call.__name__),
    ]

"""A graph optimizer as a backend. The reference runs the optimized model, so a wrong value comes from a rewrite.

pip install onnxscript
baseline validate --backend examples.optimizer:Optimizer --tag graph --partial
"""

from typing import Any

import onnx
from numpy.typing import NDArray
from onnxscript.optimizer import optimize  # put yours here: a function from one model to another

import baseline
from baseline.backends.onnx_engine import Loaded, OnnxEngine


class Optimizer(OnnxEngine):
    """A backend that optimizes each ONNX model, and computes the result exactly."""

    declines = "WebNN has no"  # the reference cannot run the model, such as one that computes in float64

    def load(self, model: onnx.ModelProto) -> Loaded:
        optimized = optimize(model)
        graph = baseline.load_onnx(optimized)

        def run(feeds: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
            outputs = graph.compute({name: feeds[name] for name in graph.needed_inputs}, out_of_bounds="clamp")
            return [outputs[output.name] for output in optimized.graph.output]

        return run

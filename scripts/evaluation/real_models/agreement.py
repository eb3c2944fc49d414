"""Helpers for comparing the reference's outputs for a model with ONNX Runtime's."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import ModelProto

from baseline.core.data_types import Array

MAX_FLOAT32_ERROR = 1e-5


def runtime_outputs(model: Path | ModelProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Run the model in ONNX Runtime with graph optimizations off, and return its outputs by name."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it would contact its makers on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return {output.name: array for output, array in zip(session.get_outputs(), session.run(None, dict(inputs)))}


def relative_error(ours: Mapping[str, Array], theirs: Mapping[str, Array]) -> float:
    """Return the largest relative L2 distance between an output in `ours` and the same output in `theirs`."""
    pairs = [(ours[name].astype(np.float64), array.reshape(ours[name].shape)) for name, array in theirs.items()]
    return float(np.max([np.linalg.norm(exact - other) / np.linalg.norm(exact) for exact, other in pairs]))

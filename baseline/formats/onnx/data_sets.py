"""The files of a case in the layout of ONNX's backend tests: the model, its tolerances, and a folder for each run."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from ...fixtures.case import Case, encode_tolerance
from ..wpt.tolerance import allowance_of

MODEL_FILE, DATA_FILE, CONFIG_FILE = "model.onnx", "data.json", "config.txt"
_RTOL_CANDIDATES = 9  # the number of values of rtol that are tried


def case_files(case: Case, model: onnx.ModelProto) -> dict[str, bytes]:
    """Return the bytes of each file of a case's test, by relative path. `model` is the case's graph from `to_onnx`."""
    files, runs = {MODEL_FILE: model.SerializeToString()}, case.runs()
    for number, run in enumerate(runs):
        tensors = {
            f"input_{i}": (value.name, run.graph.inputs[value.name]) for i, value in enumerate(model.graph.input)
        }
        for i, value in enumerate(model.graph.output):
            expected = (run.expected or {})[value.name]
            tensors[f"output_{i}"] = value.name, expected.values
            if expected.bounds is not None:
                tensors[f"bound_{i}"] = value.name, expected.bounds.astype(np.float64)
        for stem, (name, array) in tensors.items():
            files[f"test_data_set_{number}/{stem}.pb"] = onnx.numpy_helper.from_array(array, name).SerializeToString()
    rtol, atol = allclose_tolerance(case)
    data: dict[str, Any] = {"name": case.name, "rtol": rtol, "atol": atol}
    data["tolerances"] = [encode_tolerance(run.tolerance) for run in runs]
    # ONNX's test loader reads its tolerances from data.json, and ONNX Runtime's onnx_test_runner from config.txt.
    files[CONFIG_FILE] = f"per_sample_tolerance: {atol!r}\nrelative_per_sample_tolerance: {rtol!r}\n".encode()
    return files | {DATA_FILE: (json.dumps(data, indent=1) + "\n").encode()}


def sequence_files(tests: Sequence[Mapping[str, bytes]]) -> dict[str, bytes]:
    """Return the files of tests, each from `case_files`, that must run in order in one process.

    Several tests get sibling folders, because onnx_test_runner takes every subfolder of a test for a data set.
    """
    if len(tests) == 1:
        return dict(tests[0])
    folders = [*(f"run_first_{number}" for number in range(len(tests) - 1)), "run_last"]
    return {f"{folder}/{name}": data for folder, files in zip(folders, tests) for name, data in files.items()}


def allclose_tolerance(case: Case) -> tuple[float, float]:
    """Return an rtol and an atol, as numpy.allclose takes them, that accept every finite value that the case accepts.

    Of several such pairs, it picks the one whose allowed errors have the smallest geometric mean.
    """
    outputs = [(output, run.tolerance) for run in case.runs() for output in (run.expected or {}).values()]
    sizes = np.concatenate([np.abs(output.values.astype(np.float64)).ravel() for output, _ in outputs])
    allowed = np.concatenate([allowance_of(output, tolerance).ravel() for output, tolerance in outputs])
    inexact = np.isfinite(sizes) & np.isfinite(allowed) & (allowed > 0)
    if not inexact.any():
        return 0.0, 0.0
    sizes, allowed = sizes[inexact], allowed[inexact]
    ratios = allowed[sizes > 0] / sizes[sizes > 0]
    rtols = np.quantile(ratios, np.linspace(0, 1, _RTOL_CANDIDATES)) if ratios.size else []
    pairs = [(float(rtol), max(float((allowed - rtol * sizes).max()), 0.0)) for rtol in [0.0, *rtols]]
    rtol, atol = min(pairs, key=lambda pair: np.log(pair[0] * sizes + pair[1]).sum())
    return _rounded_up(rtol), _rounded_up(atol)


def _rounded_up(number: float) -> float:
    """Round a tolerance up to three digits, with a margin for runners that compute it in the output's own type."""
    return float(f"{number * 1.01:.3g}")

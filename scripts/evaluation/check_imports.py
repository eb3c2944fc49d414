"""Check the ONNX importer on real models, by comparing the reference's outputs with ONNX Runtime's.

    python scripts/evaluation/check_imports.py [MODEL.onnx ...]

Without arguments, it checks the nine image classifiers that come with the onnx package. It fails if a float32 model has
a relative error above 1e-5.
"""

import argparse
import sys
import time
from pathlib import Path

import onnx
from real_models.agreement import MAX_FLOAT32_ERROR, relative_error, runtime_outputs
from real_models.inputs import seeded_inputs, usual_dims
from real_models.light import NAMES, light_model

from baseline.formats.onnx.importing import import_model

# In these types a single different rounding exceeds the float32 limit, so the error is only printed.
_COARSE_TYPES = {"float16", "int8", "uint8"}


def check(name: str, model: Path | onnx.ModelProto) -> bool:
    """Import and run one model, print its times and error, and return whether the error is acceptable."""
    dims = usual_dims(onnx.load(model, load_external_data=False) if isinstance(model, Path) else model)
    started = time.process_time()
    imported = import_model(model, dims)
    loaded = time.process_time()
    inputs = seeded_inputs(imported.graph)
    outputs = imported.graph.compute(inputs)
    times = f"import {loaded - started:5.1f} s  compute {time.process_time() - loaded:5.1f} s"
    error = relative_error(outputs, runtime_outputs(model, inputs))
    is_coarse = any(value.dtype.name in _COARSE_TYPES for value in imported.values.values())
    print(f"{name:24} {len(imported.layers):4} layers  {times}  relative L2 {error:.1e}", flush=True)
    return is_coarse or error <= MAX_FLOAT32_ERROR


def main() -> int:
    """Check each model, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path, help="ONNX files")
    paths = parser.parse_args().models
    passed = [check(path.stem, path) for path in paths] or [check(name, light_model(name)) for name in NAMES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

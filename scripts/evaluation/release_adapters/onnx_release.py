"""The backend for a release that reads ONNX. The release runs in a child process, with its own Python and packages."""

import math
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from typing import IO, Any, cast

import onnx

from baseline.backends.interface import check_setting
from baseline.backends.onnx_engine import Loaded, OnnxEngine
from baseline.core.data_types import Array

from . import onnx_readers


class OnnxRelease(OnnxEngine):
    """A backend for the release of `package` that is installed in `folder`.

    With optimization="none" the release's optimizer is off, except in OpenVINO, which has no such setting.
    """

    declines = (
        r"NOT_IMPLEMENTED|OpNotImplemented|No conversion rule|Can't create layer|is not implemented"
        r"|cannot be loaded by the DNN engine"
    )

    def __init__(
        self, package: str, folder: str, python: str = sys.executable, optimization: str = "all", opset: str = "17"
    ) -> None:
        self._package, self.opset = check_setting("package", package, onnx_readers.READERS), int(opset)
        command = [python, onnx_readers.__file__, package, check_setting("optimization", optimization, ("all", "none"))]
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": folder}
        )
        self._requests, self._replies = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
        self._version = self._reply()

    def describe(self) -> Mapping[str, Any]:
        return {"name": self._package, "version": self._version}

    def load(self, model: onnx.ModelProto) -> Loaded:
        self._ask(model=model.SerializeToString(), outputs=[value.name for value in model.graph.output])
        shapes = [[size.dim_value for size in value.type.tensor_type.shape.dim] for value in model.graph.output]

        def run(feeds: dict[str, Array]) -> list[Array]:
            inputs = {name: onnx_readers.to_bytes(array) for name, array in feeds.items()}
            results = [onnx_readers.from_bytes(data) for data in self._ask(inputs=inputs)]
            if self._package.startswith("opencv"):  # its tensors have at least two axes, so it does not keep ranks
                return [y.reshape(shape) if y.size == math.prod(shape) else y for y, shape in zip(results, shapes)]
            return results

        return run

    def _ask(self, **request: Any) -> Any:
        pickle.dump(request, self._requests, protocol=4)
        self._requests.flush()
        return self._reply()

    def _reply(self) -> Any:
        try:
            error, result = pickle.load(self._replies)
        except EOFError:  # end as the engine did, so that the case counts as a crash and a fresh worker starts
            sys.exit(f"{self._package} crashed")
        if error:
            raise RuntimeError(error)
        return result

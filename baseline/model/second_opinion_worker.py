"""The process that computes single ONNX nodes with other implementations. A crash or hang there stops nothing else."""

import os
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto

EVALUATOR, RUNTIME = "ONNX's evaluator", "ONNX Runtime on the CPU"


def _evaluate(model: bytes, feeds: Mapping[str, Any]) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        return list(ReferenceEvaluator(ModelProto.FromString(model)).run(None, dict(feeds)))


def _run(model: bytes, feeds: Mapping[str, Any]) -> list[Any]:
    from ..backends.onnx_runtime.engine import open_session

    return list(open_session(model, "CPUExecutionProvider", "ORT_DISABLE_ALL", 1).run(None, feeds))


def _serve() -> None:
    """Answer each pickled request with a line that gives a length, and then the pickled outputs or error message."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that an implementation prints is taken for a reply
    while requests.peek(1):
        source, model, feeds = pickle.load(requests)
        try:
            reply = pickle.dumps({EVALUATOR: _evaluate, RUNTIME: _run}[source](model, feeds))
        except Exception as error:  # neither implementation's errors share a base class
            reply = pickle.dumps(str(error) or type(error).__name__)
        replies.writelines([b"%d\n" % len(reply), reply])
        replies.flush()


if __name__ == "__main__":
    _serve()

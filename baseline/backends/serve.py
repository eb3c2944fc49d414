"""The main program of a worker process that runs a Python backend and speaks the line protocol for it."""

import faulthandler
import gc
import inspect
import json
import os
import pkgutil
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from .interface import Backend, Unavailable
from .protocol import Reply, ReplyKind, Session, graph_session, reply_of
from .wire import (
    Feature,
    encode_reply,
    frame,
    read_requests,
    requested_cases,
    requested_graph,
    requested_inputs,
    requested_onnx,
)


def _start(target: str, settings: Mapping[str, str]) -> Any:
    """Import `target`. Return an instance made with the settings if it is a class, and otherwise the function."""
    if not target.startswith("baseline."):
        sys.path.insert(0, os.getcwd())
    found = pkgutil.resolve_name(target)
    known = list(inspect.signature(found).parameters.values()) if inspect.isclass(found) else []
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known):
        names = [parameter.name for parameter in known]
        for key in settings:
            if key not in names:
                raise Unavailable(f"there is no setting {key!r}; the settings are: {', '.join(names) or 'none'}")
    return found(**settings) if inspect.isclass(found) else found


def serve(target: str, settings: Mapping[str, str]) -> None:
    """Start a Python backend, and answer requests from standard input until that ends.

    This takes over the process's standard input and output. An error from the backend becomes a reply. If the backend
    cannot start, an "unavailable" line is written and the function returns.

    Args:
        target: The backend as `module:name`, which names a class or a function of a graph. The module is looked for in
            the working directory first.
        settings: The keyword arguments for the class's constructor.
    """
    # Move the protocol to private descriptors, so that whatever the engine prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    faulthandler.enable(all_threads=False)

    try:
        backend = _start(target, settings)
    except Exception as error:
        reason = str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        frame({"unavailable": reason.rstrip(": ")}).write(replies)
        return
    gc.freeze()  # the garbage collector need not scan the imported modules again and again
    try:
        frame(_engine_line(backend)).write(replies)
        for request, (_, tail) in read_requests(requests):
            if "graph" in request:
                session = graph_session(backend, requested_graph(request, tail))
                reply = session.run()
            elif Feature.ONNX in request:
                model, inputs = requested_onnx(request, tail)
                session = Session(partial(backend.build_onnx, model), inputs)
                reply = session.run()
            elif "inputs" in request:
                reply = session.run(requested_inputs(request, tail))
            else:
                reply = _reproduce(backend, request)
            encode_reply(request["id"], reply).write(replies)
    finally:
        getattr(backend, "close", lambda: None)()


def _engine_line(backend: Any) -> dict[str, Any]:
    """Return the first message of the protocol, in which a backend describes itself."""
    line = {"engine": dict(getattr(backend, "describe", dict)()), "accepts": _features(backend)}
    if isinstance(backend, Backend) and backend.arithmetic:
        line["arithmetic"] = backend.arithmetic
    operators = backend.operators if isinstance(backend, Backend) else None
    if isinstance(operators, Iterable) and not isinstance(operators, str):
        operators = list(operators)
    return line if operators is None else line | {"operators": operators}


def _features(backend: Any) -> list[str]:
    """Return the optional parts of the protocol that this backend can be sent."""
    features: list[str] = [Feature.RUNS, Feature.SAFETENSORS]
    if isinstance(backend, Backend):
        features += [Feature.REPRODUCE, *backend.extension_types]
    if hasattr(backend, "build_onnx"):
        features += [Feature.ONNX, Feature.ONNX_RUNS]
    return features


def _reproduce(backend: Backend, request: Mapping[str, Any]) -> Reply:
    return reply_of(lambda: Reply(ReplyKind.REPRODUCER, reproducer=backend.reproducer(requested_cases(request))))


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]))

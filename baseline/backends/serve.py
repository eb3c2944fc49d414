"""The main program of a worker process that runs a Python backend and speaks the line protocol for it."""

import faulthandler
import gc
import inspect
import json
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ..support.allocator import keep_freed_memory
from .forking import Forking, fork_children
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


def _start(found: Any, settings: Mapping[str, str]) -> Any:
    """Return an instance made with the settings if `found` is a class, and otherwise the function itself."""
    known = list(inspect.signature(found).parameters.values()) if inspect.isclass(found) else []
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known):
        names = [parameter.name for parameter in known]
        for key in settings:
            if key not in names:
                raise Unavailable(f"there is no setting {key!r}; the settings are: {', '.join(names) or 'none'}")
    return found(**settings) if inspect.isclass(found) else found


def serve(
    target: str,
    settings: Mapping[str, str],
    forking: Forking = Forking.NEVER,
    *,
    reported: Mapping[str, str] | None = None,
    explain: Callable[[str], str] = str,
) -> None:
    """Start a Python backend, and answer requests from standard input until that ends.

    This takes over the process's standard input and output. An error from the backend becomes a reply. If the backend
    cannot start, an "unavailable" line is written and the function returns.

    Args:
        target: The backend as `module:name`, which names a class or a function of a graph. The module is looked for in
            the working directory first.
        settings: The keyword arguments for the class's constructor.
        forking: Whether and when to become a fork server, whose children run the backend.
        reported: Further settings for the engine's description.
        explain: A function that may replace the reason why the backend cannot start.
    """
    # Move the protocol to private descriptors, so that whatever the engine prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    faulthandler.enable(all_threads=False)

    if not target.startswith("baseline."):
        sys.path.insert(0, os.getcwd())
    forks = forking is not Forking.NEVER and sys.platform == "linux"
    try:
        if forking is Forking.AFTER_IMPORT:
            pkgutil.resolve_name(target)
        set_owes_reply = fork_children(requests, replies) if forks else lambda _: None
        backend = _start(pkgutil.resolve_name(target), settings)
    except Exception as error:
        reason = str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        frame({"unavailable": explain(reason.rstrip(": "))}).write(replies)
        return
    gc.freeze()  # the garbage collector need not scan the imported modules again and again
    try:
        engine_line = frame(_engine_line(backend, forks, reported))
        engine_line.write(replies)
        for request, _, tail in read_requests(requests):
            set_owes_reply(True)
            if "graph" in request:
                session = graph_session(backend, requested_graph(request, tail))
                reply = session.run()
            elif Feature.ONNX in request:
                keep_freed_memory()
                model, inputs = requested_onnx(request, tail)
                session = Session(partial(backend.build_onnx, model), inputs)
                reply = session.run()
            elif "inputs" in request:
                reply = session.run(requested_inputs(request, tail))
            elif Feature.RESET not in request:
                reply = _reproduce(backend, request)
            elif _resets_itself(backend):
                reply = reply_of(partial(_reset, backend))
            elif forking is Forking.AFTER_IMPORT:
                os._exit(0)  # a built-in engine has nothing to clean up, and Python's own exit would copy many pages
            else:
                return  # the fork server replies, and makes the next worker
            encoded = engine_line if reply.kind is ReplyKind.ENGINE else encode_reply(request["id"], reply)
            set_owes_reply(False)
            encoded.write(replies)
        if forking is Forking.AFTER_IMPORT:
            os._exit(0)  # as after a reset
    finally:
        getattr(backend, "close", lambda: None)()


def _engine_line(backend: Any, forks: bool = False, reported: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Return the first message of the protocol, in which a backend describes itself."""
    engine = dict(getattr(backend, "describe", dict)())
    if reported and isinstance(own := engine.get("settings", {}), Mapping):
        engine["settings"] = {**own, **reported}
    line: dict[str, Any] = {"engine": engine, "accepts": _features(backend, forks)}
    if isinstance(backend, Backend) and backend.arithmetic:
        line["arithmetic"] = backend.arithmetic
    operators = backend.operators if isinstance(backend, Backend) else None
    if isinstance(operators, Iterable) and not isinstance(operators, str):
        operators = list(operators)
    return line if operators is None else line | {"operators": operators}


def _features(backend: Any, forks: bool) -> list[str]:
    """Return the optional parts of the protocol that this backend can be sent."""
    features: list[str] = [Feature.RUNS, Feature.SAFETENSORS]
    if isinstance(backend, Backend):
        features += [Feature.REPRODUCE, *backend.extension_types]
    if hasattr(backend, "build_onnx"):
        features += [Feature.ONNX, Feature.ONNX_RUNS]
    if forks or _resets_itself(backend):
        features.append(Feature.RESET)
    return features


def _resets_itself(backend: Any) -> bool:
    return isinstance(backend, Backend) and type(backend).reset is not Backend.reset


def _reset(backend: Backend) -> Reply:
    backend.reset()
    return Reply(ReplyKind.ENGINE)


def _reproduce(backend: Backend, request: Mapping[str, Any]) -> Reply:
    return reply_of(lambda: Reply(ReplyKind.REPRODUCER, reproducer=backend.reproducer(requested_cases(request))))


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]), Forking(sys.argv[3]))

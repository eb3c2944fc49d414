"""Turning the options --backend, --command, --set, --python and --only into the command line of a worker."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import NamedTuple

from ..fixtures.fields import inside
from ..ops import find_operator
from ..support.errors import InputError, brief, missing_extra, suggestion
from ..support.shell import split_command
from . import tfjs
from .forking import Forking
from .interpreter import worker_arguments
from .process import python_module

ENTRY_POINT_GROUP = "baseline.backends"


class BuiltIn(NamedTuple):
    """One of baseline's own backends."""

    target: str  # its class as `module:name`, or "" if it runs in Node.js
    modules: tuple[str, ...] = ()  # those that it needs
    extra: str = ""  # the pip extra that installs them, if it is not named as the backend is
    paths: tuple[str, ...] = ()  # the settings that are paths, which may start with ~
    device: str = "cpu"  # unless the setting `device` or `provider` names another
    survives_fork: bool = False  # whether importing its engine starts no thread and opens no device


_PAGE_PATHS = ("executable", "modules")
BUILT_IN = {
    "reference": BuiltIn("baseline.backends.reference:Reference", survives_fork=True),
    "onnxruntime": BuiltIn("baseline.backends.onnx_runtime:OnnxRuntime", ("onnx", "onnxruntime"), survives_fork=True),
    "onnxruntime-web": BuiltIn(
        "baseline.backends.onnx_runtime_web:OnnxRuntimeWeb", ("onnx", "playwright"), paths=("executable", "modules")
    ),
    "browser": BuiltIn("baseline.backends.browser:Browser", ("playwright",), paths=("executable",)),
    "litert": BuiltIn("baseline.backends.litert:LiteRT", ("ai_edge_litert", "flatbuffers"), survives_fork=True),
    "litert-web": BuiltIn(
        "baseline.backends.litert.web:LiteRTWeb",
        ("ai_edge_litert", "flatbuffers", "playwright"),
        "litert,browser",
        _PAGE_PATHS,
        "gpu",
    ),
    "tfjs-cpu": BuiltIn("", paths=("modules",)),
    "tfjs-wasm": BuiltIn("", paths=("modules",)),
    "tfjs-webgl": BuiltIn("baseline.backends.tfjs.web:TfjsWebGL", ("playwright",), "browser", _PAGE_PATHS, "gpu"),
    "tfjs-webgpu": BuiltIn("baseline.backends.tfjs.web:TfjsWebGPU", ("playwright",), "browser", _PAGE_PATHS, "gpu"),
    "openvino": BuiltIn("baseline.backends.openvino:OpenVino", ("onnx", "openvino"), survives_fork=True),
    "pywebnn": BuiltIn("baseline.backends.pywebnn:PyWebNN", ("webnn",)),
}
OLDEST_VERSIONS = {
    "onnx": (1, 19),
    "onnxruntime": (1, 22),
    "playwright": (1, 49),
    "ai_edge_litert": (1, 4),
    "flatbuffers": (24,),
    "openvino": (2026, 5),
    "webnn": (0, 5, 12),
}


@dataclass(frozen=True, slots=True)
class Launch:
    """Everything needed to start a backend's process, and to name the backend in reports."""

    title: str  # the backend's name or command, for messages and reports
    argv: tuple[str, ...]
    announces: bool  # whether the program always writes an "engine" or "unavailable" line when it starts
    options: tuple[str, ...]  # the command-line options that select this backend, for rerun commands
    only: frozenset[str] = frozenset()  # the operators given with --only; if empty, the backend decides
    runs_on_cpu: bool = False  # whether it is a built-in engine on the CPU, so that each core may have a worker
    python: str = ""  # the command given with --python, if any

    @property
    def is_built_in(self) -> bool:
        """Whether the backend is one of baseline's own. None of those lists its operators."""
        return self.announces and self.title in BUILT_IN


def launch_backend(name: str, settings: Mapping[str, str] | None = None, python: str | None = None) -> Launch:
    """Return how to start a backend, given a built-in name, an entry point's name, or `module:name`.

    Raises InputError if the name is unknown, or if a built-in backend's engine is not installed. With `python`, a
    command that starts another interpreter, only the worker can find that out.
    """
    settings, built_in = dict(settings or {}), BUILT_IN.get(name)
    paths = built_in.paths if built_in and python is None else ()
    options = ["--backend", name]
    for key, value in settings.items():
        options += ["--set", f"{key}={_abbreviate_home(value) if key in paths else value}"]
    if python is not None:
        argv = (*_split("--python", python), *worker_arguments(name, settings))
        return Launch(name, argv, True, (*options, "--python", python), python=python)
    if is_node_backend(name):
        argv = tuple(tfjs.command(name.removeprefix("tfjs-"), settings))
    else:
        argv = python_module("baseline.backends.serve", python_target(name), json.dumps(settings), forking_of(name))
    device = settings.get("device", settings.get("provider", built_in.device)) if built_in else ""
    return Launch(name, argv, True, tuple(options), runs_on_cpu=device.lower().startswith(("cpu", "wasm")))


def is_node_backend(name: str) -> bool:
    """Return whether `name` is a built-in backend that runs in Node.js."""
    return name in BUILT_IN and not BUILT_IN[name].target


def forking_of(name: str, otherwise: Forking = Forking.NEVER) -> Forking:
    """Return when the worker of the backend `name` forks. `otherwise` is for engines not known to survive a fork."""
    return Forking.AFTER_IMPORT if name in BUILT_IN and BUILT_IN[name].survives_fork else otherwise


def _abbreviate_home(path: str) -> str:
    """Return `path` with `~` in place of the user's home folder, which rerun commands in a report should not name."""
    home = os.path.expanduser("~") + os.sep
    return os.path.join("~", path.removeprefix(home)) if path.startswith(home) else path


def launch_command(command: str) -> Launch:
    """Return how to start a program that speaks the line protocol, given its command line as one string."""
    return Launch(command, _split("--command", command), False, ("--command", command))


def _split(option: str, command: str) -> tuple[str, ...]:
    """Return the program and arguments of the command line given with `option`."""
    try:
        argv = split_command(command)
    except ValueError as error:
        raise InputError(f"{option} {brief(command)}: {error}") from None
    if not argv:
        raise InputError(f"{option} is empty")
    program = os.path.expanduser(argv[0])
    return shutil.which(program) or program, *argv[1:]  # Windows itself would look for npx.exe, and never for npx.cmd


def python_target(name: str) -> str:
    """Return the `module:name` of the class or function that implements the Python backend `name`."""
    if built_in := BUILT_IN.get(name):
        if not all(map(find_spec, built_in.modules)):
            limit = ", which has wheels only for Python 3.12," if name == "pywebnn" else ""
            raise InputError(missing_extra(f"backend {name}{limit}", built_in.extra or name))
        return built_in.target
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return name
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return f"{entry.module}:{entry.attr}"
    known = [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]
    raise InputError(
        f"unknown backend {brief(name)}{suggestion(name, known) or '.'} "
        f"Choose from {', '.join(known)}, or give module:name"
    )


def outdated_package_message(name: str) -> str:
    """Return a message if a package that the built-in backend `name` needs is too old, and otherwise "".

    Call it only after the backend failed to start, since users may want to test an old engine that does start.
    """
    from importlib.metadata import packages_distributions, version

    for module in BUILT_IN[name].modules if name in BUILT_IN else ():
        oldest = OLDEST_VERSIONS[module]
        for distribution in packages_distributions().get(module, [])[:1]:  # such as onnxruntime-gpu
            if tuple(map(int, re.findall(r"\d+", installed := version(distribution)))) < oldest:
                return (
                    f"{distribution} {installed} is too old: it needs {'.'.join(map(str, oldest))} or later. "
                    f"Run: pip install --upgrade {distribution}"
                )
    return ""


def parse_only(values: Sequence[str]) -> frozenset[str]:
    """Return the operators that the values of --only name. A value may hold several, with commas between them."""
    with inside("--only"):
        return frozenset(find_operator(name.strip()).name for value in values for name in value.split(","))


def choose_launch(
    backend: str | None,
    command: str | None,
    settings: Sequence[str] = (),
    only: Sequence[str] = (),
    python: str | None = None,
) -> Launch:
    """Return the Launch for --backend, --command, --set, --only and --python. Raise InputError if one is wrong."""
    if (backend is None) == (command is None):
        raise InputError("give exactly one of --backend NAME and --command CMD")
    for setting in settings:
        if "=" not in setting or command is not None:
            raise InputError(f"--set {brief(setting)}: a setting is KEY=VALUE, and goes with --backend")
    if python is not None and command is not None:
        raise InputError("--python goes with --backend; to run a program elsewhere, put ssh or the like in --command")
    if backend is None:
        launch = launch_command(command or "")
    else:
        launch = launch_backend(backend, dict(setting.split("=", 1) for setting in settings), python)
    if not (operators := parse_only(only)):
        return launch
    return replace(launch, only=operators, options=(*launch.options, "--only", ",".join(sorted(operators))))

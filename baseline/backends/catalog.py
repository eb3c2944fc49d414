"""Turning the options --backend, --command, --set and --only into the command line of a worker process."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec

from ..fixtures.fields import inside
from ..ops import find_operator
from ..support.errors import InputError, brief, missing_extra, suggestion
from ..support.shell import split_command
from . import tfjs
from .process import python_module

ENTRY_POINT_GROUP = "baseline.backends"

# For each name, the backend's class and the modules that it needs. The pip extra of the same name installs them.
_PYTHON_BACKENDS = {
    "reference": ("baseline.backends.reference:Reference", ()),
    "onnxruntime": ("baseline.backends.onnx_runtime:OnnxRuntime", ("onnx", "onnxruntime")),
    "browser": ("baseline.backends.browser:Browser", ("playwright",)),
    "litert": ("baseline.backends.litert:LiteRT", ("ai_edge_litert", "flatbuffers")),
    "openvino": ("baseline.backends.openvino:OpenVino", ("onnx", "openvino")),
    "pywebnn": ("baseline.backends.pywebnn:PyWebNN", ("webnn",)),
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
_NODE_BACKENDS = ("tfjs-cpu", "tfjs-wasm")
_PATH_SETTINGS = {"browser": "executable", "tfjs-cpu": "modules", "tfjs-wasm": "modules"}  # these may start with ~


@dataclass(frozen=True, slots=True)
class Launch:
    """Everything needed to start a backend's process, and to name the backend in reports."""

    title: str  # the backend's name or command, for messages and reports
    argv: tuple[str, ...]
    announces: bool  # whether the program always writes an "engine" or "unavailable" line when it starts
    options: tuple[str, ...]  # the command-line options that select this backend, for rerun commands
    only: frozenset[str] = frozenset()  # the operators given with --only; if empty, the backend decides
    runs_on_cpu: bool = False  # whether it is a built-in engine on the CPU, so that each core may have a worker

    @property
    def is_built_in(self) -> bool:
        """Whether the backend is one of baseline's own. None of those lists its operators."""
        return self.announces and (self.title in _PYTHON_BACKENDS or self.title in _NODE_BACKENDS)


def launch_backend(name: str, settings: Mapping[str, str] | None = None) -> Launch:
    """Return how to start a backend, given a built-in name, an entry point's name, or `module:name`.

    Raises InputError if the name is unknown, or if a built-in backend's engine is not installed.
    """
    settings = dict(settings or {})
    options = ["--backend", name]
    for key, value in settings.items():
        options += ["--set", f"{key}={_abbreviate_home(value) if key == _PATH_SETTINGS.get(name) else value}"]
    if name in _NODE_BACKENDS:
        argv = tuple(tfjs.command(name.removeprefix("tfjs-"), settings))
    else:
        argv = python_module("baseline.backends.serve", _python_target(name), json.dumps(settings))
    device = settings.get("device", settings.get("provider", "cpu"))
    runs_on_cpu = name in (*_PYTHON_BACKENDS, *_NODE_BACKENDS) and device.lower().startswith("cpu")
    return Launch(name, argv, True, tuple(options), runs_on_cpu=runs_on_cpu)


def _abbreviate_home(path: str) -> str:
    """Return `path` with `~` in place of the user's home folder, which rerun commands in a report should not name."""
    home = os.path.expanduser("~") + os.sep
    return os.path.join("~", path.removeprefix(home)) if path.startswith(home) else path


def launch_command(command: str) -> Launch:
    """Return how to start a program that speaks the line protocol, given its command line as one string."""
    try:
        argv = split_command(command)
    except ValueError as error:
        raise InputError(f"--command {brief(command)}: {error}") from None
    if not argv:
        raise InputError("--command is empty")
    program = shutil.which(argv[0]) or argv[0]  # Windows itself would look for npx.exe, and never for npx.cmd
    return Launch(command, (program, *argv[1:]), False, ("--command", command))


def _python_target(name: str) -> str:
    """Return the `module:name` of the class or function that implements the Python backend `name`."""
    if name in _PYTHON_BACKENDS:
        target, modules = _PYTHON_BACKENDS[name]
        if not all(map(find_spec, modules)):
            limit = ", which has wheels only for Python 3.12," if name == "pywebnn" else ""
            raise InputError(missing_extra(f"backend {name}{limit}", name))
        return target
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return name
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return f"{entry.module}:{entry.attr}"
    known = [*_PYTHON_BACKENDS, *_NODE_BACKENDS, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]
    raise InputError(
        f"unknown backend {brief(name)}{suggestion(name, known) or '.'} "
        f"Choose from {', '.join(known)}, or give module:name"
    )


def outdated_package_message(name: str) -> str:
    """Return a message if a package that the built-in backend `name` needs is too old, and otherwise "".

    Call it only after the backend failed to start, since users may want to test an old engine that does start.
    """
    from importlib.metadata import packages_distributions, version

    for module in _PYTHON_BACKENDS.get(name, ("", ()))[1]:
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
    backend: str | None, command: str | None, settings: Sequence[str] = (), only: Sequence[str] = ()
) -> Launch:
    """Return the Launch for the options --backend, --command, --set and --only. Raise InputError if one is wrong."""
    if (backend is None) == (command is None):
        raise InputError("give exactly one of --backend NAME and --command CMD")
    for setting in settings:
        if "=" not in setting or command is not None:
            raise InputError(f"--set {brief(setting)}: a setting is KEY=VALUE, and goes with --backend")
    if backend is None:
        launch = launch_command(command or "")
    else:
        launch = launch_backend(backend, dict(setting.split("=", 1) for setting in settings))
    if not (operators := parse_only(only)):
        return launch
    return replace(launch, only=operators, options=(*launch.options, "--only", ",".join(sorted(operators))))

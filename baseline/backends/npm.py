"""Finding and installing the engines that are npm packages."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import InputError
from ..support.shell import command_line
from .interface import Unavailable


@dataclass(frozen=True, slots=True)
class NpmEngine:
    """An engine that `baseline install` can fetch."""

    name: str  # the argument of `baseline install`
    title: str
    version: str  # of every package
    packages: tuple[str, ...]
    backend: str  # one to try after installing

    @property
    def variable(self) -> str:
        """The environment variable that names the engine's folder, such as BASELINE_TFJS_DIR."""
        return f"BASELINE_{self.name.upper().replace('-', '_')}_DIR"

    def folder(self, setting: str = "") -> Path:
        """Return the engine's folder: `setting`, or else the one in `variable`, or else one in the user's cache."""
        return Path(setting or os.environ.get(self.variable) or cache_folder() / self.name).expanduser().absolute()

    def modules(self, setting: str = "") -> Path:
        """Return the node_modules folder for the engine. `setting` is that folder or its parent."""
        folder = self.folder(setting)
        return folder if folder.name == "node_modules" else folder / "node_modules"

    def find(self, setting: str = "", packages: Sequence[str] | None = None) -> dict[str, Path]:
        """Return the folder of each of `packages`, or of all the engine's. Raise InputError if one is missing."""
        modules = self.modules(setting)
        folders = {package: modules / package for package in packages or self.packages}
        for package, folder in folders.items():
            if not (folder / "package.json").is_file():
                option = [] if modules.parent == cache_folder() / self.name else ["--dir", str(modules.parent)]
                command = command_line(["baseline", "install", self.name, *option])
                raise InputError(f"{package} is not installed in {modules.parent}. Run: {command}")
        return folders

    def installed(self, setting: str = "", packages: Sequence[str] | None = None) -> tuple[dict[str, Path], str]:
        """Return what `find` does, and the first package's version. For a backend's constructor: raises Unavailable."""
        try:
            folders = self.find(setting, packages)
        except InputError as error:
            raise Unavailable(str(error)) from None
        manifest = next(iter(folders.values())) / "package.json"
        try:
            return folders, str(json.loads(manifest.read_bytes())["version"])
        except (OSError, ValueError, LookupError, TypeError):
            raise Unavailable(f"{manifest} does not give the package's version") from None

    def install(self, folder: Path) -> None:
        """Install the pinned packages in `folder` with npm, which runs none of their scripts. May raise InputError."""
        npm = shutil.which("npm")
        if npm is None:
            raise InputError(f"installing {self.title} needs npm, which is not on PATH. It comes with Node.js")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot write: {error.strerror}") from None
        options = ["--prefix", str(folder), "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"]
        pinned = [f"{package}@{self.version}" for package in self.packages]
        if status := subprocess.run([npm, "install", *options, *pinned]).returncode:
            raise InputError(f"npm install failed with status {status}; its own message is above")


_TFJS_PARTS = ("core", "backend-cpu", "backend-wasm", "backend-webgl", "backend-webgpu")
ENGINES = {
    engine.name: engine
    for engine in (
        NpmEngine("tfjs", "TensorFlow.js", "4.22.0", tuple(f"@tensorflow/tfjs-{x}" for x in _TFJS_PARTS), "tfjs-wasm"),
        NpmEngine("onnxruntime-web", "ONNX Runtime Web", "1.31.1", ("onnxruntime-web",), "onnxruntime-web"),
        NpmEngine("litert-web", "LiteRT.js", "2.5.3", ("@litertjs/core", "@litertjs/wasm-utils"), "litert-web"),
    )
}


def cache_folder() -> Path:
    """Return baseline's folder in the user's cache folder."""
    if sys.platform == "win32":
        root = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    elif sys.platform == "darwin":
        root = Path.home() / "Library" / "Caches"
    else:
        root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "webnn-baseline")

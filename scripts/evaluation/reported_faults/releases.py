"""Installing old releases of engines, each in its own folder, and starting them as backends."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from baseline.backends.catalog import Launch, launch_backend
from baseline.backends.tfjs import NODE_PACKAGES as TFJS_PACKAGES
from baseline.support.errors import InputError

_PACKAGES = {"onnxruntime": "onnxruntime", "litert": "ai-edge-litert", "tfjs-cpu": "tfjs", "tfjs-wasm": "tfjs"}


@dataclass(frozen=True, slots=True)
class Release:
    """One version of an engine, with the backend settings to run it with."""

    backend: str
    version: str
    settings: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return " ".join([self.backend, self.version, *map("=".join, self.settings)])

    def with_settings(self, **settings: str) -> "Release":
        """Return the same release with further backend settings."""
        return replace(self, settings=(*self.settings, *settings.items()))

    @property
    def package(self) -> str:
        """The name of the engine's package on PyPI, or "tfjs" for the npm packages of TensorFlow.js."""
        return _PACKAGES[self.backend]

    def folder(self, engines: Path) -> Path:
        """Return the folder under `engines` in which this release is installed."""
        return engines.absolute() / f"{self.package}-{self.version}"

    def install(self, engines: Path) -> None:
        """Install the release from PyPI or npm, unless it is installed already. Raise InputError on failure."""
        if self.folder(engines).is_dir():
            return
        engines.mkdir(parents=True, exist_ok=True)
        print(f"installing {self.package} {self.version}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=engines) as scratch:  # an interrupted install must not look finished
            target = Path(scratch, "release")
            done = subprocess.run(self._installer(target), capture_output=True, text=True)
            if done.returncode:
                raise InputError(f"cannot install {self.package} {self.version}:\n{done.stderr.strip()}")
            target.rename(self.folder(engines))

    def _installer(self, target: Path) -> list[str]:
        if self.package == "tfjs":
            options = ["--prefix", str(target), "--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps"]
            return ["npm", "install", *options, *(f"{name}@{self.version}" for name in TFJS_PACKAGES)]
        wanted = f"{self.package}=={self.version}"
        return [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(target), wanted]

    def launch(self, engines: Path) -> Launch:
        """Return the command that starts a worker process for this release."""
        folder, settings = self.folder(engines), dict(self.settings)
        if self.package == "tfjs":
            settings["modules"] = str(folder)
            # If Node.js has `fetch`, old wasm builds try to load their .wasm file as a URL.
            environment = ["NODE_OPTIONS=--no-experimental-fetch"]
        else:
            environment = [f"PYTHONPATH={folder}", "ORT_DISABLE_TELEMETRY=1"]
        launch = launch_backend(self.backend, settings)
        return replace(launch, title=str(self), argv=("env", *environment, *launch.argv))


def onnxruntime(version: str, opset: int | None = None) -> Release:
    """Return a release of ONNX Runtime. `opset` sets the ONNX opset of the models that it is given."""
    release = Release("onnxruntime", version)
    return release.with_settings(opset=str(opset)) if opset else release


def litert(version: str) -> Release:
    """Return a release of LiteRT."""
    return Release("litert", version)


def tfjs_cpu(version: str) -> Release:
    """Return a release of TensorFlow.js, with its plain JavaScript backend."""
    return Release("tfjs-cpu", version)


def tfjs_wasm(version: str) -> Release:
    """Return a release of TensorFlow.js, with its WebAssembly backend."""
    return Release("tfjs-wasm", version)

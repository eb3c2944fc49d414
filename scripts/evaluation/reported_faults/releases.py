"""Installing old releases of engines, each in its own folder, and starting them as backends."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from baseline.backends.catalog import Launch, launch_backend
from baseline.backends.npm import cache_folder
from baseline.backends.tfjs import NODE_PACKAGES as TFJS_PACKAGES
from baseline.support.errors import InputError

_PACKAGES = {
    "litert": "ai-edge-litert",
    "opencv": "opencv-python-headless",
    "tfjs-cpu": "tfjs",
    "tfjs-wasm": "tfjs",
    "tvm": "apache-tvm",
}
_BUILT_IN = ("onnxruntime", "litert", "tfjs-cpu", "tfjs-wasm")
ENGINES = (*_BUILT_IN, "onnx", "onnxscript", "onnxsim", "onnxslim", "opencv", "openvino", "tf2onnx", "torch", "tvm")
OLD_NUMPY = ("numpy==1.26.4",)
_COMPANIONS = {"tvm": ("apache-tvm-ffi",)}  # dependencies that this project's environment lacks


@dataclass(frozen=True, slots=True)
class Release:
    """One version of an engine or optimizer, with the backend settings to run it with.

    It is installed without its dependencies, and uses those of this environment unless `requirements` names others.
    """

    backend: str  # one of ENGINES
    version: str
    settings: tuple[tuple[str, str], ...] = ()
    requirements: tuple[str, ...] = ()  # further packages to install with it, such as "numpy==1.26.4"
    python: str = ""  # such as "3.10", if it has no wheel for this Python; `requirements` must then include NumPy

    def __str__(self) -> str:
        return " ".join([self.backend, self.version, *map("=".join, self.settings)])

    def with_settings(self, **settings: str) -> "Release":
        """Return the same release with further backend settings."""
        return replace(self, settings=(*self.settings, *settings.items()))

    @property
    def package(self) -> str:
        """The name of the engine's package on PyPI, or "tfjs" for the npm packages of TensorFlow.js."""
        return _PACKAGES.get(self.backend, self.backend)

    def folder(self, engines: Path) -> Path:
        """Return the folder under `engines` in which this release is installed."""
        return engines.absolute() / f"{self.package}-{self.version}"

    def interpreter(self, engines: Path) -> Path:
        """Return the Python that runs this release."""
        return engines.absolute() / f"python-{self.python}/bin/python" if self.python else Path(sys.executable)

    def install(self, engines: Path) -> None:
        """Install the release from PyPI or npm, and its Python from conda-forge, unless they are installed already.

        Raise InputError on failure.
        """
        if not (python := self.interpreter(engines)).exists():
            options = ["--yes", "--quiet", "--prefix", str(python.parents[1]), "--channel", "conda-forge"]
            _install(f"Python {self.python}", ["micromamba", "create", *options, f"python={self.python}", "pip"])
        if self.folder(engines).is_dir() or (not self.requirements and _is_installed(self.package, self.version)):
            return
        engines.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=engines) as scratch:  # an interrupted install must not look finished
            target = Path(scratch, "release")
            _install(f"{self.package} {self.version}", self._installer(python, target))
            target.rename(self.folder(engines))

    def _installer(self, python: Path, target: Path) -> list[str]:
        if self.package == "tfjs":
            options = ["--prefix", str(target), "--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps"]
            return ["npm", "install", *options, *(f"{name}@{self.version}" for name in TFJS_PACKAGES)]
        wanted = [f"{self.package}=={self.version}", *_COMPANIONS.get(self.backend, ()), *self.requirements]
        options = ["--no-deps", "--no-compile", "--only-binary", ":all:", "--target", str(target)]
        return [str(python), "-m", "pip", "install", *options, *wanted]

    def launch(self, engines: Path) -> Launch:
        """Return the command that starts a worker process for this release."""
        folder, settings, backend = self.folder(engines), dict(self.settings), self.backend
        adapters = Path(__file__).resolve().parents[1]
        if self.package == "tfjs":
            settings["modules"] = str(folder)
            # If Node.js has `fetch`, old wasm builds try to load their .wasm file as a URL.
            environment = ["NODE_OPTIONS=--no-experimental-fetch"]
        elif backend == "torch":
            backend = "release_adapters.torch_compile:TorchCompile"
            # Inductor tiles its loops by the vector width, so some of its faults would depend on the CPU. Its cache
            # ignores that width, and a kernel that was cached for another one gives wrong results.
            environment = [f"PYTHONPATH={folder}:{adapters}", "ATEN_CPU_CAPABILITY=avx2"]
            environment.append(f"TORCHINDUCTOR_CACHE_DIR={engines.absolute() / 'inductor-avx2'}")
        elif backend in _BUILT_IN and not self.requirements:
            environment = [f"PYTHONPATH={folder}", "ORT_DISABLE_TELEMETRY=1"]
        else:
            settings |= {"package": self.package, "folder": str(folder), "python": str(self.interpreter(engines))}
            backend, environment = "release_adapters.onnx_release:OnnxRelease", [f"PYTHONPATH={adapters}"]
        launch = launch_backend(backend, settings)
        return replace(launch, title=str(self), argv=("env", *environment, *launch.argv))


def default_folder() -> Path:
    """Return the folder in the user's cache in which releases are installed."""
    return cache_folder() / "releases"


def _is_installed(package: str, version: str) -> bool:
    """Return whether this environment has that version of a package, in any build."""
    return any(found.version.partition("+")[0] == version for found in metadata.distributions(name=package))


def _install(what: str, command: Sequence[str]) -> None:
    print(f"installing {what}", file=sys.stderr)
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        raise InputError(f"cannot install {what}: {command[0]} is not on the PATH") from None
    if done.returncode:
        raise InputError(f"cannot install {what}:\n{done.stderr.strip()}")


def onnxruntime(version: str, opset: int | None = None) -> Release:
    """Return a release of ONNX Runtime. `opset` sets the ONNX opset of the models that it is given."""
    release = Release("onnxruntime", version)
    return release.with_settings(opset=str(opset)) if opset else release


def opencv(version: str) -> Release:
    """Return a release of OpenCV 4, with the old opset and NumPy that it needs."""
    return Release("opencv", version, (("opset", "13"),), OLD_NUMPY)


def litert(version: str) -> Release:
    """Return a release of LiteRT."""
    return Release("litert", version)


def tfjs_cpu(version: str) -> Release:
    """Return a release of TensorFlow.js, with its plain JavaScript backend."""
    return Release("tfjs-cpu", version)


def tfjs_wasm(version: str) -> Release:
    """Return a release of TensorFlow.js, with its WebAssembly backend."""
    return Release("tfjs-wasm", version)

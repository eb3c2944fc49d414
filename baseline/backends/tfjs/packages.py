"""Finding and installing Node.js's TensorFlow.js packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ...support.errors import InputError

VERSION = "4.22.0"
PACKAGES = ("@tensorflow/tfjs-core", "@tensorflow/tfjs-backend-cpu", "@tensorflow/tfjs-backend-wasm")


def cache_folder() -> Path:
    """Return the default folder for the packages, inside the user's cache folder."""
    if sys.platform == "win32":
        root = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    elif sys.platform == "darwin":
        root = Path.home() / "Library" / "Caches"
    else:
        root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "webnn-baseline", "tfjs")


def chosen_folder(setting: str = "") -> Path:
    """Return the folder for the packages: `setting`, or else BASELINE_TFJS_DIR, or else the default."""
    return Path(setting or os.environ.get("BASELINE_TFJS_DIR") or cache_folder()).expanduser().absolute()


def find_node() -> str:
    """Return the path of Node.js, or raise InputError if it is not on PATH."""
    if node := shutil.which("node"):
        return node
    raise InputError("TensorFlow.js needs Node.js, which is not on PATH. Install it, then run: baseline install tfjs")


def find_packages(setting: str = "") -> Path:
    """Return the node_modules folder that holds the packages, or raise InputError. `setting` is it or its parent."""
    folder = chosen_folder(setting)
    modules = folder if folder.name == "node_modules" else folder / "node_modules"
    for package in PACKAGES:
        if not (modules / package / "package.json").is_file():
            option = "" if folder == cache_folder() else f" --dir {modules.parent}"
            raise InputError(f"{package} is not installed in {modules.parent}. Run: baseline install tfjs{option}")
    return modules


def install_packages(folder: Path) -> None:
    """Install the pinned TensorFlow.js packages in `folder` with npm. Raise InputError if that fails."""
    find_node()
    npm = shutil.which("npm")
    if npm is None:
        raise InputError("installing TensorFlow.js needs npm, which is not on PATH. It comes with Node.js")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {error.strerror}") from None
    options = ["--prefix", str(folder), "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"]
    status = subprocess.run([npm, "install", *options, *(f"{name}@{VERSION}" for name in PACKAGES)]).returncode
    if status:
        raise InputError(f"npm install failed with status {status}; its own message is above")

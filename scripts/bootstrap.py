"""Set up .venv in this checkout, with nothing but Python, and then use it.

python3 scripts/bootstrap.py generate [OPTION]...   write the suite to fixtures/
python3 scripts/bootstrap.py test [OPTION]...       run the tests
python3 scripts/bootstrap.py install EXTRA...       only install, with these extras
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: list[str]) -> None:
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    target = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", target]):
        sys.exit("pip could not install the project; its message is above")


def main(action: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("baseline needs Python 3.11 or later")
    if action == "install":
        install(list(arguments))
        return 0
    if action == "generate":
        install([])
        return subprocess.call([PYTHON, "-m", "baseline", "generate", "--out", "fixtures", *arguments])
    if action == "test":
        install(["test"])
        # Where Python may not write bytecode, as in many containers, each of the tests' processes would compile it.
        subprocess.call([PYTHON, "-m", "compileall", "-q", ROOT / "baseline"])
        return subprocess.call([PYTHON, "-m", "pytest", "--numprocesses=auto", "--dist=loadfile", *arguments], cwd=ROOT)
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

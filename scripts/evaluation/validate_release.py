"""Install one release of an engine or optimizer, and run `baseline validate` on it.

python scripts/evaluation/validate_release.py onnxscript 0.7.1 -- --suite graphs --op gemm
python scripts/evaluation/validate_release.py openvino 2022.3.0 --python 3.10 --with numpy==1.23.4 -- --op matmul
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from reported_faults.releases import ENGINES, Release, default_folder

from baseline.support.errors import InputError


def main(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status. The arguments after `--` go to `baseline validate`."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("version")
    parser.add_argument("--python", default="", metavar="X.Y", help="an older Python, which micromamba installs")
    parser.add_argument("--with", dest="requirements", action="append", metavar="PACKAGE", help="install this too")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="such as opset=13 or optimization=none")
    parser.add_argument("--engines", type=Path, default=default_folder(), help="where releases are installed")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    settings = tuple(setting.partition("=")[::2] for setting in options.set or ())
    release = Release(options.engine, options.version, settings, tuple(options.requirements or ()), options.python)
    try:
        release.install(options.engines)
        command = shlex.join(release.launch(options.engines).argv)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return subprocess.call([sys.executable, "-m", "baseline", "validate", "--command", command, *arguments[end + 1 :]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

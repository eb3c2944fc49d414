import subprocess
import sys

import baseline


def test_all_lists_every_public_name():
    functions = {name for name, value in vars(baseline).items() if callable(value) and not name.startswith("_")}
    public = functions - {"Any", "find_spec", "import_module"}
    assert public | {"assert_graph", "assert_op", "load_onnx", "to_onnx"} == set(baseline.__all__)


def test_the_package_needs_no_onnx_until_it_is_called_for():
    program = "import sys; sys.modules['onnx'] = None; from baseline import *; print(neg(1)); load_onnx('a.onnx')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith("-1")
    assert done.stderr.endswith('needs the onnx extra. In a checkout of this project, run: pip install ".[onnx]"\n')

"""The host of browser engines: what its server gives out, how values travel, and the failures that it catches."""

import math
import os
import signal
import threading
import urllib.error
import urllib.request
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest

from baseline.backends.browser import WEBGPU_SWITCHES, Host
from baseline.backends.browser.server import Server
from baseline.formats.javascript import BigInt
from baseline.support.errors import Unsupported

SHADER = "@compute @workgroup_size(1) fn main() {}"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    (folder / "engine").mkdir()
    (folder / "engine/a b.js").write_text("engine")
    (folder / "secret").write_text("secret")
    (folder / "engine/link").symlink_to(folder / "secret")
    return folder / "engine"


@pytest.fixture(scope="module")
def host(package):
    if not (os.environ.get("BASELINE_BROWSER") and find_spec("playwright")):
        pytest.skip("needs Playwright and BASELINE_BROWSER")
    adapter = Path(__file__).with_name("host_adapter.mjs")
    with closing(Host(adapter, {"@a/engine": package}, switches=WEBGPU_SWITCHES)) as started:
        yield started


def fetch(url, data=None):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data).read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_the_server_gives_out_only_the_engines_files_and_only_below_its_secret_path(package):
    with Server({"engine/x": package}) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert fetch(server.url + "engine/x/a%20b.js") == b"engine"
        for path in "../secret", "%2e%2e/secret", "link", str(package.parent / "secret"), "", "%00":
            assert fetch(f"{server.url}engine/x/{path}") == 404, path
        outside = server.url.removesuffix(server.prefix)
        assert fetch(outside + "/engine/x/a%20b.js") == fetch(outside + "/data/0", b"") == 404
        assert not server.received


def test_a_page_reaches_its_engine_but_no_other_server(host):
    assert host.call("engineStatus", "@a/engine/a b.js") == 200
    with Server({}) as other:
        assert host.call("status", other.url + "a") == "TypeError"
        host._page.frames[1].evaluate(
            "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", other.url + "a"
        )
        assert not other.received


@pytest.mark.parametrize("size", [0, 3, 100_001])
@pytest.mark.parametrize("data_type", ["float16", "float64", "uint64", "int16", "int4", "bool"])
def test_an_array_returns_unchanged(host, data_type, size):
    x = (np.arange(2 * size) % 7).astype(data_type)[::2].reshape(1, size)
    y = host.call("echo", {"x": [x]})["x"][0]
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())


def test_values_that_json_lacks_return_unchanged(host):
    value = {"$": "tensor", "__proto__": [b"\0\xff", BigInt(2**63 + 1), -math.inf, None], "é😀": {"$": 1}}
    assert host.call("echo", value) == value
    assert math.isnan(host.call("echo", math.nan))


def test_a_thrown_error_keeps_its_name_and_the_page(host):
    before = host.call("count")
    for name, kind in ("TypeError", TypeError), ("Unsupported", Unsupported), ("OperationError", Exception):
        with pytest.raises(kind, match="as asked") as raised:
            host.call("raise", name)
        assert raised.typename == name
    assert host.call("count") == before + 1


def test_an_unhandled_rejection_ends_the_call_and_gives_the_next_a_fresh_page(host):
    host.call("count")
    with pytest.raises(Exception, match="nothing handles this") as raised:
        host.call("hang")
    assert (raised.typename, host.call("count")) == ("RangeError", 1)


def test_an_invalid_shader_fails_its_own_call_and_no_other(host):
    with pytest.raises(Exception, match="WGSL") as raised:
        host.call("dispatch", "not a shader", 1)
    assert raised.typename == "GPUValidationError"
    host.call("dispatch", "not a shader", 1, ignore_gpu_errors=True)
    host.call("dispatch", SHADER, 3)
    assert (host.dispatches, host.console) == (3, ["submitted 3"])
    assert host.describe_adapter() == {"adapter": "google swiftshader (software)"}


def test_a_lost_webgl_context_is_a_crash(host):
    with pytest.raises(SystemExit, match="WebGL context was lost"):
        host.call("loseWebgl")
    host.renew()


def test_a_lost_webgpu_device_is_a_crash(host):
    (gpu,) = (x for x in psutil.Process().children(recursive=True) if "--type=gpu-process" in " ".join(x.cmdline()))
    threading.Timer(0.1, gpu.send_signal, [signal.SIGKILL]).start()
    with pytest.raises(SystemExit, match="WebGPU device was lost"):
        host.call("waitForever")

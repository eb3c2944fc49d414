"""Choosing an execution provider, built in or from a plug-in, and describing its device and arithmetic."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from ...support.errors import brief, missing_extra
from ..interface import Unavailable
from . import vulkan
from .engine import onnxruntime, plugin_devices, register_plugin

CPU = "CPUExecutionProvider"
WEBGPU = "WebGpuExecutionProvider"
_WEBGPU_PACKAGE = "onnxruntime_ep_webgpu"
_TF32_BY_DEFAULT = ("CUDAExecutionProvider", "TensorrtExecutionProvider")


def load_plugin(plugin: str, provider: str) -> str:
    """Register the plug-in that the settings ask for, and return it, or "" if there is none.

    `plugin` is the name of a Python package that has `get_library_path`, or the path of a shared library.
    """
    if not plugin and provider == WEBGPU and provider not in onnxruntime.get_available_providers():
        plugin = _WEBGPU_PACKAGE
        if not find_spec(plugin):
            raise Unavailable(missing_extra(f"provider={WEBGPU}", "webgpu"))
    if not plugin:
        return ""
    if not hasattr(onnxruntime, "register_execution_provider_library"):
        raise Unavailable(f"ONNX Runtime {onnxruntime.__version__} has no plug-in providers")
    before = {device.ep_name for device in plugin_devices()}
    plugin = os.path.expanduser(plugin)
    try:
        register_plugin(plugin)
    except Exception as error:  # the engine's exceptions have no narrower base class
        raise Unavailable(f"plugin={plugin} is not a provider's package or shared library: {error}") from None
    offered = sorted({device.ep_name for device in plugin_devices()})
    if provider not in offered:
        added = ", ".join(name for name in offered if name not in before)
        found = f"choose its provider with --set provider={added}" if added else "it finds no device on this machine"
        raise Unavailable(f"plugin={plugin} has no {provider}: {found}")
    return plugin


def parse_options(text: str, provider: str) -> dict[str, str]:
    """Return the provider's options from the setting `options`, such as "use_tf32:0,device_id:1"."""
    # As in an application that keeps a session open, compiled shaders then outlive each session.
    options = {"preserveDevice": "1"} if provider == WEBGPU else {}
    for pair in filter(None, text.split(",")):
        key, colon, value = pair.partition(":")
        if not colon or not key.strip():
            raise Unavailable(f"options={brief(text)} must be KEY:VALUE pairs, with commas between them")
        options[key.strip()] = value.strip()
    return options


def arithmetic_of(provider: str, options: Mapping[str, str]) -> str:
    """Return the name of the provider's arithmetic, or "" if it must be as precise as the fixtures assume."""
    if provider == WEBGPU:
        return "wgsl"
    if provider in _TF32_BY_DEFAULT and options.get("use_tf32", "1").lower() not in ("0", "false"):
        return "tf32"
    return ""


def describe_adapter(device: Any, options: Mapping[str, str]) -> str:
    """Return the name of the adapter behind one of a plug-in's devices, and whether it is hardware or software."""
    name, is_software = (
        device.device.metadata.get("Description") or device.device.vendor,
        device.device.type.name == "CPU",
    )
    # ONNX Runtime names the GPU that the system has, but WebGPU falls back to software if that has no Vulkan driver.
    if device.ep_name == WEBGPU and (adapters := vulkan.adapters()):
        name, is_software = adapters[min(int(options.get("adapterIndex", 0)), len(adapters) - 1)]
    return f"{name.partition(' (')[0]} ({'software' if is_software else 'hardware'})"

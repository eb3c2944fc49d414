"""Listing the Vulkan devices of a Linux machine, which the WebGPU provider uses but does not name."""

import ctypes
import struct
import sys

_INSTANCE_CREATE_INFO = 1  # its VkStructureType
_DISCRETE, _INTEGRATED, _CPU = 2, 1, 4  # VkPhysicalDeviceType
_PREFERENCE = {_DISCRETE: 0, _INTEGRATED: 1, _CPU: 2}  # WebGPU's order for high performance
_PROPERTIES = struct.Struct("16xi256s")  # the start of VkPhysicalDeviceProperties, up to deviceType and deviceName
_MAX_DEVICES = 32


def adapters() -> list[tuple[str, bool]]:
    """Return the name of each device and whether it is software, with WebGPU's first choice first."""
    if sys.platform != "linux":
        return []
    loader, instance = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p()
    if loader.vkCreateInstance(struct.pack("i60x", _INSTANCE_CREATE_INFO), None, ctypes.byref(instance)):
        return []
    count, handles = ctypes.c_uint32(_MAX_DEVICES), (ctypes.c_void_p * _MAX_DEVICES)()
    loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = []
    for handle in handles[: count.value]:
        properties = ctypes.create_string_buffer(4096)
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        devices.append(_PROPERTIES.unpack_from(properties))
    loader.vkDestroyInstance(instance, None)
    devices.sort(key=lambda device: _PREFERENCE.get(device[0], len(_PREFERENCE)))
    return [(name.partition(b"\0")[0].decode(errors="replace"), kind == _CPU) for kind, name in devices]

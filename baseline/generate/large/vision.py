"""Large cases from the layers and blocks of convolutional models, and the first layers of ViT and Whisper."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product, starmap

import numpy as np

from ...core.data_types import TYPES
from ..shapes import LAYOUTS
from . import quantizing
from .design import Design
from .epilogues import add_epilogue
from .layers import Convolution, Product
from .net import FLOAT16, FLOAT32, FLOATS, INT8, UINT8, Net
from .operators.reduction import whole_planes


def _square(
    channels: int, outputs: int, side: int, window: int, stride: int, epilogue: str, groups: int = 1
) -> Convolution:
    """Return a convolution with a square image, window and stride. `epilogue` has its steps separated by spaces."""
    return Convolution(
        channels, outputs, (side, side), (window, window), (stride, stride), groups, epilogue=epilogue.split()
    )


# Each layer, with the epilogue that it has in its model. It gets two images where one has too few outputs to cover
# every term.
_CONVOLUTIONS = {
    "ResNet stem": _square(3, 64, 224, 7, 2, "relu"),
    "ResNet 3x3 of 64": _square(64, 64, 56, 3, 1, "relu"),
    "ResNet 3x3 of 128": _square(128, 128, 28, 3, 1, "residual relu"),
    "ResNet 3x3 of 512": _square(512, 512, 7, 3, 1, "residual relu"),
    "ResNet 3x3 down to 256": _square(128, 256, 28, 3, 2, "relu"),
    "ResNet shortcut": _square(256, 512, 14, 1, 2, "residual relu"),
    "ResNet bottleneck in": _square(2048, 512, 7, 1, 1, "relu"),
    "ResNet bottleneck out": _square(256, 1024, 14, 1, 1, "residual relu"),
    "ResNet dilated": replace(_square(128, 128, 17, 3, 1, "relu"), dilation=2, batch=2),
    "ResNeXt grouped 3x3": _square(256, 256, 14, 3, 1, "relu", groups=32),
    "MobileNet stem": _square(3, 32, 224, 3, 2, "relu6"),
    "MobileNet expansion": _square(24, 144, 56, 1, 1, "relu6"),
    "MobileNet depthwise": _square(192, 192, 28, 3, 1, "relu6", groups=192),
    "MobileNet depthwise down": _square(144, 144, 56, 3, 2, "relu6", groups=144),
    "MobileNet depthwise 5x5": _square(672, 672, 14, 5, 1, "", groups=672),
    "MobileNet late expansion": _square(112, 672, 14, 1, 1, "hardSwish"),
    "MobileNet projection": _square(960, 160, 7, 1, 1, "residual"),
    "MobileNet excitation": _square(240, 960, 1, 1, 1, "hardSigmoid"),
    "ShuffleNet grouped 1x1": _square(136, 136, 28, 1, 1, "residual relu", groups=4),
    "ViT patches": replace(_square(3, 768, 224, 16, 16, "constant"), is_padded=False),
    "Whisper stem": Convolution(80, 384, (1, 3000), (1, 3), epilogue=["gelu"]),
    "Whisper stem down": Convolution(384, 384, (1, 1000), (1, 3), (1, 2), epilogue=["gelu"]),
    "U-Net up": replace(_square(128, 64, 28, 2, 2, "relu"), is_transposed=True, batch=2),
}
_FLOAT_BLOCKS = {
    "ResNet stem": _square(3, 64, 224, 7, 2, "batchNorm relu maxPool"),
    "ResNet 3x3 of 256": replace(_square(256, 256, 14, 3, 2, "batchNorm relu"), batch=2),
    "ShuffleNet grouped 1x1": _square(60, 240, 28, 1, 1, "constant", groups=3),
    "EfficientNet expansion": _square(40, 240, 28, 1, 1, "swish"),
}
_CLASSIFIERS = {"ResNet classifier": 2048, "MobileNet classifier": 1280}
_INTEGERS = (UINT8, INT8)
_CHANNEL_SPREAD = 63  # the spread of the integers within one channel


def _image(net: Net, channels: int, side: int) -> str:
    shape = net.image_shape(1, channels, side, side)
    return quantizing.activations(net, shape) if net.precision.activations else net.input(net.distinct(shape))


def _pool(operator: str, channels: int, side: int, window: str, padding: str, net: Net) -> None:
    add_epilogue(net, net.draw(operator, _image(net, channels, side), window=window, strides="even", padding=padding))


def _global_pool(channels: int, side: int, net: Net) -> None:
    if net.precision.activations:
        low, high = TYPES[net.precision.activations].range
        # A level for each channel, so that the means differ.
        levels = net.stream.integers(net.image_shape(1, channels, 1, 1), low, high - _CHANNEL_SPREAD)
        integers = levels + net.stream.integers(net.image_shape(1, channels, side, side), 0, _CHANNEL_SPREAD)
        add_epilogue(
            net, net.call("averagePool2d", input=quantizing.dequantized_input(net, integers), layout=net.layout)
        )
    else:
        whole_planes("averagePool2d", net, 1, channels, side, side)


def _gate(net: Net) -> None:
    add_epilogue(net, net.call("mul", a=_image(net, 672, 14), b=_image(net, 672, 1)))


def _join(net: Net) -> None:
    add_epilogue(net, net.call("add", a=_image(net, 256, 28), b=_image(net, 256, 28)), ["relu"])


def _rescaled_bias(net: Net) -> None:
    """Add a quantized convolution whose bias has 4 times the scale of the sum.

    Both scales are so much smaller than the result's that a check relative to that one takes them for equal.
    """
    weights, weight_scale = net.stream.integers((64, 1, 1, 64), -31, 31), np.full((1,) * 4, 2.0**-8)
    bias, bias_scale = net.stream.integers((64,), -8000, 8000), 4 * quantizing.ACTIVATION_SCALE * weight_scale.ravel()
    y = net.call(
        "conv2d",
        input=_image(net, 64, 14),
        filter=quantizing.dequantized_constant(net, "weights", weights, weight_scale, net.precision.weights),
        bias=quantizing.dequantized_constant(net, "bias", bias, bias_scale, "int32"),
        inputLayout=net.layout,
        filterLayout="ohwi",
    )
    add_epilogue(net, y)


_OTHERS: dict[str, tuple[list[str], Callable[[Net], None]]] = {
    "ResNet pool": (["maxPool2d"], partial(_pool, "maxPool2d", 64, 112, "3x3", "even")),
    "ResNet shortcut pool": (["averagePool2d"], partial(_pool, "averagePool2d", 256, 28, "2x2", "zeros")),
    "ResNet global pool": (["averagePool2d"], partial(_global_pool, 2048, 7)),
    "MobileNet squeeze": (["averagePool2d"], partial(_global_pool, 120, 28)),
    "MobileNet gate": (["mul"], _gate),
    "ResNet join": (["add", "relu"], _join),
}


def _block(about: str, layer: Convolution) -> partial[Design]:
    return partial(Design, " + ".join([about, *layer.epilogue]), layer.operators, layer)


def designs() -> Iterator[Design]:
    """Yield the cases of the convolutional models."""
    for about, layer in _CONVOLUTIONS.items():
        alone, block = _block(about, replace(layer, epilogue=())), _block(about, layer)
        for precision, layout in product(FLOATS, LAYOUTS):
            yield alone(precision, layout)
            if layer.epilogue:
                yield block(precision, layout)
        has_integer_kernel = set(layer.epilogue) <= {"relu", "relu6", "residual"}
        yield from starmap(block if has_integer_kernel else alone, product(_INTEGERS, LAYOUTS))
    for about, layer in _FLOAT_BLOCKS.items():
        yield from (_block(about, layer)(precision, layout) for precision, layout in product(FLOATS, LAYOUTS))
    for (about, (operators, build)), precision, layout in product(_OTHERS.items(), (*FLOATS, *_INTEGERS), LAYOUTS):
        yield Design(about, operators, build, precision, layout)
    for precision, layout in product(_INTEGERS, LAYOUTS):
        yield Design("bias with a scale of its own", ["conv2d"], _rescaled_bias, precision, layout)
    for (about, features), precision in product(_CLASSIFIERS.items(), (FLOAT32, FLOAT16, *_INTEGERS)):
        yield Design(about, ["gemm"], Product(1, features, 1000, "gemm", transposes="b", has_bias=True), precision)

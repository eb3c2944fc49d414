"""The converters from ONNX operators to WebNN operators. Importing this package registers them all."""

from . import (  # noqa: F401
    attention,
    constants,
    convolution,
    elementwise,
    fused,
    indexing,
    matrix,
    movement,
    normalization,
    packed_weights,
    pooling,
    quantization,
    quantized_layers,
    quantized_products,
    recurrent,
    reduction,
    resizing,
    rotary,
)

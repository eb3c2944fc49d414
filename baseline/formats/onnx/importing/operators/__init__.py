"""The converters from ONNX operators to WebNN operators. Importing this package registers them all."""

from . import (  # noqa: F401
    constants,
    convolution,
    elementwise,
    indexing,
    matrix,
    movement,
    normalization,
    pooling,
    quantization,
    quantized_products,
    recurrent,
    reduction,
    resizing,
)

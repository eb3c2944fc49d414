"""Each ONNX operator in terms of WebNN's."""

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

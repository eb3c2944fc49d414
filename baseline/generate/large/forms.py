"""The precisions in which models are shipped."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Form:
    name: str
    floats: str = "float32"
    weights: str = ""  # the integer type that they are stored in
    activations: str = ""  # likewise, and then each layer's result is quantized too

    @property
    def operators(self) -> tuple[str, ...]:
        return ("dequantizeLinear",) * bool(self.weights) + ("quantizeLinear",) * bool(self.activations)


FLOAT32, FLOAT16 = FLOATS = Form("float32"), Form("float16", "float16")
UINT8 = Form("uint8", weights="int8", activations="uint8")
INT8 = Form("int8", weights="int8", activations="int8")
INT8_WEIGHTS = Form("float16 by int8", "float16", weights="int8")
INT4_WEIGHTS = Form("float32 by int4", weights="int4")
LAYOUTS = ("nchw", "nhwc")

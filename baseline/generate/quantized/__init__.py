"""Quantized layers as model converters write them: dequantize the operands, compute in floats, quantize the result."""

"""Quantized layers, as converters write them: operands dequantized, a float call, and its result quantized again."""

"""Each WebNN operator in terms of ONNX's."""

"""Converting models with ONNX Runtime's tools, and breaking one layer of a conversion."""

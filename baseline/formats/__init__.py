"""Other projects' formats: ONNX, WPT and JavaScript."""

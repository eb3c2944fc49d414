"""Finding the layers of an ONNX model that a backend gets wrong. Start reading at `search.py`. Needs `onnx`."""

"""Finding the wrong layer of a real model. `search.py` is the outline; this package needs `onnx`."""

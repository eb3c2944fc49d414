"""Small convolutional networks, each with one layer that has the form of a publicly reported WebGPU fault."""

import numpy as np
import onnx.parser
from onnx import numpy_helper

_WINDOW = "kernel_shape = [3, 3], dilations = [1, 1], group = 1"

# By the number of the report in ONNX Runtime's issue tracker: the nodes that turn `a` into `b`, both [1, 8, H, W].
REPORTED = {
    24070: "[guilty] b = ScatterND(a, places, updates)",
    26734: f'[guilty] b = Conv<{_WINDOW}, auto_pad = "SAME_UPPER", strides = [2, 2]>(a, w2)',
}

_NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
network (float[1, 3, 8, 8] image) => (float[1, 5] scores) {{
    c1 = Conv<{window}, strides = [1, 1], pads = [1, 1, 1, 1]>(image, w1)
    a = Relu(c1)
    {nodes}
    c3 = Conv<{window}, strides = [1, 1], pads = [1, 1, 1, 1]>(b, w3)
    skip = Add(c3, b)
    pooled = GlobalAveragePool(skip)
    flat = Flatten(pooled)
    scores = MatMul(flat, w4)
}}"""


def network(nodes):
    """Return the network with these nodes, in ONNX's text format, in its middle."""
    model, random = onnx.parser.parse_model(_NETWORK.format(nodes=nodes, window=_WINDOW)), np.random.default_rng(0)
    shapes = {"w1": (8, 3, 3, 3), "w2": (8, 8, 3, 3), "w3": (8, 8, 3, 3), "w4": (8, 5), "updates": (3, 8, 8)}
    arrays = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    arrays["places"] = np.array([[0, 1], [0, 4], [0, 6]])
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in arrays.items() if name in read)
    return model

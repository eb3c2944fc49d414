"""The backend `litert`, which translates each graph to a LiteRT (formerly TensorFlow Lite) model.

A "builtin" is one of LiteRT's own operators. A "lowering" is a function that adds the builtins for one WebNN node to a
model. Each module of operators lists its lowerings in `LOWERINGS`, by the WebNN operator's name.
"""

from .backend import LiteRT

__all__ = ["LiteRT"]

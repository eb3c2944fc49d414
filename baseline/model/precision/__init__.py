"""What a model's own data types cost it, and how much each layer's error matters to the output.

`ranges.py` finds overflow and underflow. `losses.py` compares a converted model with its original, and `faults.py`
orders an engine's wrong layers. Both measure effects on the output with `effects.py`.
"""

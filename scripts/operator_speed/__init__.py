"""The layers that benchmark_operators.py times, their data, and their plain NumPy versions."""

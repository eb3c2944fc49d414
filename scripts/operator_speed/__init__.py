"""The workloads of benchmark_operators.py, and their rivals."""

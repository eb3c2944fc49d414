"""The body of the pytest plugin. pytest_webnn_baseline.py imports it only when one of its options is given."""

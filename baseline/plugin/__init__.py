"""The pytest plugin, once one of its options is given. pytest_webnn_baseline.py is its entry point."""

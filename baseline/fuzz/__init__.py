"""The fuzzer: random graphs, adapted to what the backend supports."""

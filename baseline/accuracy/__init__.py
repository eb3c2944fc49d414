"""Error bounds for correct backends, and the comparison of a backend's output with the expected one."""

"""Running suites and fixture files on a backend: selecting cases, and comparing results with known failures."""

"""Reports of results: for the terminal, and as JSON, JUnit XML and HTML."""

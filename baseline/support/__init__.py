"""Small utilities that every layer uses: errors, atomic writes, overwrite protection, quoting and text."""

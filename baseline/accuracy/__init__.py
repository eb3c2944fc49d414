"""How far a correct backend may be from the reference, and whether an output is within that."""

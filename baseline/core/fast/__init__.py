"""All that only makes formulas quicker. The literal loop imports none of it."""

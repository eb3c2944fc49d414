"""The fast evaluator, "grid". It gives the same bytes as the literal loop, which imports none of it.

The modules share these terms:

- A *tile* is a rectangular block of output locations that is computed at once. In the code, `points` selects some
  of its elements: it is a tuple of index arrays, as `np.nonzero` returns.
- A *chunk* is a block of a reduction's terms, for all elements of a tile. Its first `reduced` axes are those being
  reduced. The others are the tile's, with size 1 where the values do not vary.
- Sums follow Ziv's strategy. They are estimated in float64 with an error bound. If both ends of that interval round to
  the same value, it is the correct one. The few sums that fail this *rounding test* are *hard to round*, and are
  computed again exactly.
- With `approximate`, the estimate is returned with no test. That is enough for computing an error bound.
"""

"""A call of every operator with given sizes.

Where any values will do, the call comes from the operator's family. The other modules make data for their operators
on which a single lost or misplaced element changes the result.
"""

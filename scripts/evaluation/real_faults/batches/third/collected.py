from ...fault import Batch

batch = Batch("third")

from ...fault import Batch

batch = Batch("second")

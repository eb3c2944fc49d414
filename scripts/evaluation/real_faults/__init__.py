"""Wrong results that people reported in real engines, reproduced on the faulty release or emulated."""

from .batches import BATCHES

FAULTS = [fault for batch in BATCHES for fault in batch.faults]

__all__ = ["BATCHES", "FAULTS"]

"""Faults that people reported in real engines. Each runs on the faulty release of its engine, or is emulated."""

from .batches import BATCHES

FAULTS = [fault for batch in BATCHES for fault in batch.faults]

__all__ = ["BATCHES", "FAULTS"]

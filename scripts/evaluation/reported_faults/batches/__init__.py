"""The batches of reported faults. Each is a module or package that defines `batch`."""

from . import context, fifth, first, fourth, second, third

BATCHES = [first.batch, second.batch, third.batch, context.batch, fourth.batch, fifth.batch]

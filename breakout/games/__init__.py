"""Batches of games behind one interface. Start at `batch.Games`."""

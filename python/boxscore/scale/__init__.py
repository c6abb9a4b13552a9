"""Evaluation in parts: batches, ranks, files larger than memory, and clusters."""

"""Finds the mistakes that silently ruin a score. Each finding has a count, an example and a remedy.

A check reads a sample or the outcomes, so that it costs little beside the evaluation.
"""

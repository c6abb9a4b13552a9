"""Mutates inputs and compares the core's parsers with others. Run it with .ci/sanitized."""

"""Reads and writes the files that people have. docs/formats.md describes them."""

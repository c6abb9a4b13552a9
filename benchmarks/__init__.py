"""Races boxscore against its peers. docs/benchmarks.md has the method."""

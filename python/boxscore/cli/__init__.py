"""The `boxscore` command."""

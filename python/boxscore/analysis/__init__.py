"""What can be read from a result's outcomes besides its figures. Nothing here matches again."""

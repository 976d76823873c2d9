"""The rules of play, and what each seat is told. Nothing here does I/O or reads a clock."""

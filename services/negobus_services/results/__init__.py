"""What is read from a stored run: standings, traces, exports and verification."""

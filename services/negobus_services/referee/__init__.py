"""The referee: validates each move, journals it, and only then publishes what follows."""

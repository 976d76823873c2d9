"""Classic strategies to measure a new agent against."""

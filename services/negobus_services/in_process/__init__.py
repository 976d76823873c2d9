"""Entrants that play in the caller's own process, with no broker: for replay and for learning."""

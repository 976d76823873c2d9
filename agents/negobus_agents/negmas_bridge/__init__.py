"""Plays an unmodified NegMAS negotiator. Only `loading` and `installed` can be imported without NegMAS."""

"""Plays an unmodified NegMAS negotiator. Only `loading` can be imported without NegMAS."""

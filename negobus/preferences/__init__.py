"""Outcomes and their utilities: computing, searching, analysing and estimating them."""

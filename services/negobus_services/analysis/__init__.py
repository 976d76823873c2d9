"""What is read from a stored run.

A `Reading` is a run as a user has asked to see it, and `Standings` ranks its entrants. The other modules here are the
statistics and the warnings behind that ranking. Each folder makes one kind of thing, and says which.
"""

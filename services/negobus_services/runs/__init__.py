"""What a run is: its settings, the negotiations that they call for, their scores, and the store."""

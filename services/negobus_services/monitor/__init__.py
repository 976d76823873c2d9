"""The web pages: the monitor, the report, and the seat in which a person plays."""

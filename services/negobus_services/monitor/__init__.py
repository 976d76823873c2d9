"""Looking on: the web monitor, the report, and the seat that a person takes."""

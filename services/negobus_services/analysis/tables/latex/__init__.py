"""A table of results as LaTeX that needs no package, fits one column, and keeps users' text as text."""

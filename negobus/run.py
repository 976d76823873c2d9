"""Play negotiations from a script or a notebook."""

"""Vector figures of a stored run, sized for a paper. They need matplotlib, which is the extra `plot`."""

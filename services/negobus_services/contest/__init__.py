"""A contest from a folder of submissions: intake before the run, and marks and feedback after it."""

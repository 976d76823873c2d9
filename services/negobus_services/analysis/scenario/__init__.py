"""What `negobus scenario show` finds out about a scenario, for the terminal, as JSON and on a page."""

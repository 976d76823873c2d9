"""closer: holds firm, trades small concessions with those who answer them, and prices its last offers."""

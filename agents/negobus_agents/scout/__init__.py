"""scout, the strongest of ours where the opponent's utility is hidden."""

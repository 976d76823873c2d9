"""AgentRenting (ANL 2024): it holds out, and prices its final offer by the opponent's reservation value."""

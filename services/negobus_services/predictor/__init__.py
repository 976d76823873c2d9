"""The predictor: estimates an opponent's reservation value, and what it would accept, from the offers so far."""

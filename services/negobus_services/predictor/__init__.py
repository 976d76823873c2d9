"""The predictor: estimates an opponent's reservation value from the offers that an agent has seen."""

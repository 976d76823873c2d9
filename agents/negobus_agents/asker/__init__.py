"""asker: a short agent whose only skill is asking the predictor."""

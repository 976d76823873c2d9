"""Trains and evaluates the predictor's models. Serving one needs nothing from here."""

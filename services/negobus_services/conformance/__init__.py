"""`negobus check`: plays the referee to one agent, and reports where it departs from the protocol."""

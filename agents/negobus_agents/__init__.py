"""The built-in agents, and the parts that they are made of."""

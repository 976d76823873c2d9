"""The Agent class, and all that seats one: in this process, or as a host on a broker."""

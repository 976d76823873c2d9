"""Joins a program that reads and writes JSON lines to the broker: a `stdio:` agent, or a contest's team."""

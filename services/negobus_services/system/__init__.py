"""Dealings with the machine: ports, locks, bundled files and the terminal."""

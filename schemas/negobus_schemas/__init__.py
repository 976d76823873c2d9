"""The wire contract: every message as a msgspec Struct, and the topics they travel on."""

PROTOCOL = 1

"""One stored negotiation: what its moves meant, its lines and logs, playing it again, and verifying it."""

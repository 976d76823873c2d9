"""How a process ended."""

import signal


def how_it_ended(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"

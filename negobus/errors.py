"""The errors that negobus raises on purpose."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause; a command exits 2."""


class RunError(RuntimeError):
    """A run could not finish, through no agent's fault. What it stored is kept; a command exits 1."""

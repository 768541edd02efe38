"""The two kinds of expected trouble. Any other exception is a bug."""


class InputError(Exception):
    """Bad input or use (exit status 2). The message names the cause and the mend."""


class CheckError(Exception):
    """A check ran and failed (exit status 1)."""

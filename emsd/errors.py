"""The one error that users see."""


class InputError(Exception):
    """Bad input. The message names the file, the key or row, what was found and what would be right."""

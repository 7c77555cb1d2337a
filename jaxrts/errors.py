"""The error raised for anything a user can put right."""


class InputError(ValueError):
    """A file, argument or setting that cannot be used. The message names it and the cause."""

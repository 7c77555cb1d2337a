"""The error raised for anything a user can put right."""


class InputError(ValueError):
    """A file, argument or setting that cannot be used. The message names it and the cause."""


class ClusterLost(InputError):
    """The cluster can no longer do the work. All that has been stored is whole."""

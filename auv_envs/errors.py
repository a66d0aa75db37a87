"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file, name or setting cannot be used. The message is one line and says what to change."""

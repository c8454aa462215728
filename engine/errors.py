"""The one error that users are meant to read."""


class InputError(ValueError):
    """Something in a file or a recipe that the user can put right; the message says what and how."""

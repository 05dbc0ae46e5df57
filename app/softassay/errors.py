"""Errors for users. Each message says what was wrong, where, and what to do."""


class SoftassayError(Exception):
    """A refusal that the user can act on."""


class InvalidInputError(SoftassayError):
    """The request or the file cannot be used as it is."""


class NotFoundError(SoftassayError):
    """The thing named does not exist."""


class ConflictError(SoftassayError):
    """The request is sound, but the present state rules it out."""


class TooLargeError(SoftassayError):
    """The input is past a stated limit."""


class BusyError(SoftassayError):
    """Too much work is waiting; the same request will succeed later."""


class UnavailableError(SoftassayError):
    """The database or a helper process cannot do the work at present."""


class UnauthenticatedError(SoftassayError):
    """A valid key is needed."""


class ForbiddenError(SoftassayError):
    """The caller may not do this."""

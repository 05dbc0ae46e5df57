"""The HTTP status of each kind of error, for the service that sends one and the client that raises it."""

from softassay import errors

KINDS: dict[int, type[errors.SoftassayError]] = {
    401: errors.UnauthenticatedError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    412: errors.StaleError,
    413: errors.TooLargeError,
    422: errors.InvalidInputError,
    429: errors.BusyError,
    503: errors.UnavailableError,
}

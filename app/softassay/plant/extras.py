"""The libraries of the `plant` extra, which an installation may lack."""

from importlib.util import find_spec

from softassay.errors import InvalidInputError


def require(library: str, purpose: str) -> None:
    """Refuse unless the library is installed."""
    if find_spec(library) is None:
        raise InvalidInputError(f"{purpose} needs {library}: install softassay with the `plant` extra.")

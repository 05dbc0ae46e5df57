"""Where the service listens."""

import socket

from softassay.errors import ConflictError


def address(host: str, port: int) -> str:
    """Join a host and a port as a URL has them."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def free_address(host: str, port: int, remedy: str) -> str:
    """Return the address, or refuse in one clear line before anything has started."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise ConflictError(f"Cannot listen on {address(host, port)}: {error.strerror}. {remedy}") from None
    return address(host, port)

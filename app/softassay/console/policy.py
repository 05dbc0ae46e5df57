"""What the browser may load and run for the console."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

_STYLE_SHEET = re.compile(rb"\.textContent=`([^`]+)`")


@cache
def content_security_policy(plotly: Path) -> str:
    """Allow the service's own files, and by their hashes the <style> elements that plotly's script adds."""
    # One of them starts empty and is filled through the CSS object model, which needs no leave.
    sheets = [b"", *_STYLE_SHEET.findall(plotly.read_bytes())]
    hashes = " ".join(f"'sha256-{b64encode(sha256(sheet).digest()).decode()}'" for sheet in sheets)
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self' {hashes}; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )

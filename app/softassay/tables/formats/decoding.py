"""Bytes to UTF-8 text with plain line ends, a block at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import chardet

from softassay.errors import Fix, InvalidInputError

ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1251",
    "gb18030",
]
_BLOCK_BYTES = 2**20
_REMEDY = Fix("encoding", say="Give {} (such as cp1252, cp1250 or gbk), or save the file as UTF-8.")


def encoding_of(path: Path, code_page: str | None = None) -> str:
    """Return the encoding of a text file. Unless it is Unicode, a `code_page` known from before is taken."""
    found = chardet.detect(
        _words(path), include_encodings=ENCODINGS, no_match_encoding=None, compat_names=False
    )
    if code_page and not (found["encoding"] or "").lower().startswith("utf"):
        return code_page
    if found["encoding"] is None:
        raise InvalidInputError(
            "The file is not a table in a known format or encoding.", "unclear_encoding", _REMEDY
        )
    return codecs.lookup(found["encoding"]).name.removesuffix("-sig")


def _words(path: Path) -> bytes:
    """Return the first lines that are not plain ASCII. Rows of digits would drown their few letters."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            if not _is_plain(block):
                return b"".join(line for line in block.splitlines(keepends=True) if not _is_plain(line))
    return b""


def _is_plain(text: bytes) -> bool:
    return text.isascii() and b"\0" not in text


def text_blocks(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """Yield the file as UTF-8 without a byte-order mark, in blocks of about `size` bytes."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with path.open("rb") as file:
        while block := file.read(size):
            is_first = file.tell() == len(block)
            if not (encoding == "utf-8" and block.isascii() and not decoder.getstate()[0]):
                try:
                    text = decoder.decode(block, final=not file.peek(1))
                except UnicodeError as error:
                    where = file.tell() - len(block) + getattr(error, "start", 0)
                    raise InvalidInputError(
                        f"Byte {where:,} is not {encoding} text.", "unclear_encoding", _REMEDY
                    ) from None
                block = (text.lstrip("\ufeff") if is_first else text).encode(errors="replace")
            yield block

"""Bytes to UTF-8 text with plain line ends, a block at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from softassay.errors import InvalidInputError

# GBK as a whole also takes the "°C" and "µg" of Western files, so only its core, GB 2312, is a candidate.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "gb2312"]
_SAMPLE_BYTES = 2**20
_JUDGED_BYTES = 768
_REMEDY = "Give `encoding` (such as cp1252, cp1250 or gbk), or save the file as UTF-8."


def encoding_of(path: Path) -> str:
    """Return the encoding of a text file."""
    # The library's default spreads its samples over the file, where a table has only digits.
    best = from_bytes(
        _sample(path),
        steps=1,
        chunk_size=_JUDGED_BYTES,
        threshold=10,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise InvalidInputError(f"The file is not a table in a known format or encoding. {_REMEDY}")
    return codecs.lookup(best.encoding.replace("gb2312", "gb18030")).name


def _sample(path: Path) -> bytes:
    """Return the stretch at which the file stops being ASCII."""
    with path.open("rb") as file:
        start = 0
        while block := file.read(_SAMPLE_BYTES):
            if not block.isascii():
                start = file.tell() - len(block.lstrip(bytes(range(128))))
                break
        file.seek(max(0, start - 64) // 4 * 4)
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) < _SAMPLE_BYTES:
        # Among a few dozen characters, one odd sign would count for too much.
        return sample.ljust(_JUDGED_BYTES, b"0")
    # No character of these encodings continues with a byte below "0", if the offset is a multiple of four.
    return sample[: next((at for at in range(len(sample) - 4, 0, -4) if sample[at] < 0x30), None)]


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
                    raise InvalidInputError(f"Byte {where:,} is not {encoding} text. {_REMEDY}") from None
                block = (text.lstrip("\ufeff") if is_first else text).encode(errors="replace")
            yield block

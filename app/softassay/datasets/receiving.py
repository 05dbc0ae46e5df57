"""A request's body, raw or multipart, written to scratch files as it arrives."""

import asyncio
import errno
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from softassay.errors import InvalidInputError, TooLargeError, UnavailableError
from softassay.tables.options import MEGABYTE, check_size
from softassay.tables.storage.scratch import scratch_folder

MOST_FILES = 500
_MOST_FIELDS = 20_000
_BUFFER_BYTES = 4 * MEGABYTE


@dataclass
class Upload:
    """Files by the names they came with, and the form's other fields. An empty field counts as absent."""

    files: list[tuple[str, Path]] = field(default_factory=list)
    fields: dict[str, list[str]] = field(default_factory=dict)


@asynccontextmanager
async def received(content_type: str, body: AsyncIterator[bytes]) -> AsyncIterator[Upload]:
    """Yield the upload, whose files last until the block ends.

    Anything but multipart is taken as the file itself, since curl calls every body a form.
    """
    scratch = scratch_folder()
    try:
        media_type, parameters = parse_options_header(content_type)
        with ExitStack() as files:
            form = _Form(Path(scratch.name), files)
            if media_type.lower() == b"multipart/form-data":
                await form.read(parameters.get(b"boundary"), body)
            else:
                await _pour(body, form.open("upload").write)
        yield form.upload
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise UnavailableError(
            "The disk with the temporary folder is full. Free space, or set TMPDIR."
        ) from None
    finally:
        await asyncio.shield(asyncio.to_thread(scratch.cleanup))


async def _pour(body: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
    """Write in a thread, since a slow disk must not hold up estimates."""
    chunks, size = [], 0
    async for chunk in body:
        chunks.append(chunk)
        size += len(chunk)
        if size >= _BUFFER_BYTES:
            await asyncio.to_thread(write, b"".join(chunks))
            chunks, size = [], 0
    await asyncio.to_thread(write, b"".join(chunks))


class _Form:
    """Starlette's own form parser spools to nameless files, which a child process could not open."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self.upload = Upload()
        self._folder, self._files = folder, files
        self._header = bytearray()
        self._name = ""
        self._file: IO[bytes] | None = None
        self._text = bytearray()
        self._field_bytes = self._parts = 0
        self._ended = False

    def open(self, name: str) -> IO[bytes]:
        if len(self.upload.files) == MOST_FILES:
            raise TooLargeError(
                f"An upload takes up to {MOST_FILES} files. Extend the dataset with the rest."
            )
        path = self._folder / str(len(self.upload.files))
        self.upload.files.append((name, path))
        return self._files.enter_context(path.open("wb"))

    async def read(self, boundary: bytes | None, body: AsyncIterator[bytes]) -> None:
        remedy = "Let the client build the form, as curl does with -F file=@data.csv."
        if not boundary:
            raise InvalidInputError(f"The multipart Content-Type names no boundary. {remedy}")
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header_value,
                    "on_header_end": lambda: self._header.extend(b"\n"),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._on_data,
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            )
            await _pour(body, parser.write)
        except FormParserError:
            raise InvalidInputError(f"The multipart body is malformed. {remedy}") from None
        if not self._ended:
            raise InvalidInputError("The upload was cut short, and nothing was stored. Send it again.")

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._count(end - start)
        self._header += data[start:end].lower()

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._count(end - start)
        self._header += data[start:end]

    def _begin_part(self) -> None:
        self._parts += 1
        if self._parts > _MOST_FIELDS:
            raise TooLargeError(f"The form has more than {_MOST_FIELDS:,} fields. Send fewer.")
        disposition = self._header.partition(b"content-disposition")[2].partition(b"\n")[0]
        parameters = parse_options_header(bytes(disposition))[1]
        self._name = parameters.get(b"name", b"").decode(errors="replace")
        filename = parameters.get(b"filename", b"").decode(errors="replace")
        self._file = self.open("".join(filter(str.isprintable, filename))[:200]) if filename else None
        self._header.clear()

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(memoryview(data)[start:end])
        else:
            self._count(end - start)
            self._text += data[start:end]

    def _end_part(self) -> None:
        if self._file:
            self._file.close()
        elif self._text and self._name == "file":
            raise InvalidInputError("The form's file is a text field.", "no_file")
        elif self._text:
            self.upload.fields.setdefault(self._name, []).append(self._text.decode(errors="replace"))
        self._text.clear()

    def _end(self) -> None:
        self._ended = True

    def _count(self, size: int) -> None:
        self._field_bytes += size
        check_size(self._field_bytes, 4 * MEGABYTE, "The form's text", "Send data as a file.")

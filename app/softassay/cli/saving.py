"""Files that commands write: whole or not at all, and never over another unasked."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from softassay.errors import ConflictError, InvalidInputError

STANDARD_OUTPUT = Path("-")
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def destination(text: str) -> Path:
    """Read where to save. A closing slash means a folder, which `Path` alone would forget."""
    if text.endswith(("/", os.sep)) and not Path(text).is_dir():
        raise typer.BadParameter(f"There is no folder {text}. Create it, or name another.")
    return Path(text)


def check_free(path: Path, force: bool) -> None:
    """Refuse a path that cannot or may not be written."""
    if path == STANDARD_OUTPUT:
        return
    if not path.parent.is_dir():
        raise InvalidInputError(f"There is no folder {path.parent}. Create it, or name another.")
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"{path} is not a file. Name one, or - for standard output.")
    if os.path.lexists(path) and not force:
        raise ConflictError(f"{path} exists. Name another file, or add --force to replace it.")


@contextmanager
def saved(path: Path, force: bool, private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a file that takes the name `path` only once it is whole and on the disk."""
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_free(path, force)
    target = path.resolve()
    draft = target.with_name(f".softassay-{secrets.token_hex(4)}.part")
    mode = 0o600 if private else 0o666
    if target.exists():
        mode &= target.stat().st_mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_free(path, force)
        draft.replace(target)
    except OSError as error:
        raise ConflictError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from None
    finally:
        draft.unlink(missing_ok=True)

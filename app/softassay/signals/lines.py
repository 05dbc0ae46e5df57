"""A plant's sister lines. The empty name stands for no line."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from softassay.errors import Fix, InvalidInputError
from softassay.signals.values import as_text, distinct_states
from softassay.wording import listed, quoted

# A plant has two to four. A column with many more values than a fleet has lines holds something else.
MOST_LINES = 50
LONGEST_NAME = 64


def _spelled(given: Any) -> Any:
    return as_text(given) if isinstance(given, str | int | float) else given


LineName = Annotated[
    str, Field(max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f]*$"), BeforeValidator(_spelled)
]


def same_line(one: str, other: str) -> bool:
    """Letter case does not tell two lines apart."""
    return one.casefold() == other.casefold()


def find_line(line: str, lines: Iterable[str]) -> str | None:
    """Return a line as `lines` spells it, or None if it is not among them."""
    return next((each for each in lines if same_line(each, line)), None)


def lines_in_service(fitted: Collection[str], added: Iterable[str]) -> tuple[str, ...]:
    """Return a version's lines with those that the settings add. A version without lines gains none."""
    return distinct_states([*fitted, *filter(None, added)]) if fitted else ()


def choose_line(model: str, asked: str, lines: Collection[str], feed: str) -> str:
    """Return which of a model's lines is asked for. One without lines also answers for its `feed`."""
    if not lines:
        if asked and not same_line(asked, feed):
            raise InvalidInputError(
                f"Model {model!r} has no lines.", "unknown_line", Fix("line", say="Leave {} out.")
            )
        return ""
    if not asked:
        raise InvalidInputError(f"Model {model!r} has several lines.", "line_needed", Fix("line", *lines))
    if found := find_line(asked, lines):
        return found
    raise InvalidInputError(
        f"Model {model!r} has no line {quoted(asked)}. It has {listed(lines)}.",
        "unknown_line",
        Fix("line", say="Correct {},"),
        Fix("lines", say="or add the line to {} in the model's settings."),
    )


def sensor_key(model: str, line: str) -> str:
    """Name a model's sensor on one line. No model's name holds a colon."""
    return f"{model}:{line}" if line else model

"""Errors for users, as data: what was wrong and where, a stable code, and the fields that would settle it.

A cause names no route and no flag. HTTP, the command line and the console each spell the fields their own
way, and add what they know about a code. docs/errors.md lists the codes.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

Spelling = Callable[[str, str | None], str]


def as_field(field: str, value: str | None) -> str:
    """Spell a field as a request has it."""
    return field if value is None else f"{field}={value}"


class Fix:
    """A field that would settle an error, the values to choose from if known, and a sentence around `{}`."""

    def __init__(self, field: str, *values: object, say: str = "Give {}.") -> None:
        self.field, self.values, self.say = field, [str(value) for value in values], say

    def worded(self, spell: Spelling) -> str:
        """Return the sentence."""
        values: list[Any] = self.values or [None]
        return self.say.replace("{}", " or ".join(f"`{spell(self.field, value)}`" for value in values), 1)


class SoftassayError(Exception):
    """A refusal that the user can act on. `about` names the model, version or job that it concerns."""

    code = "failed"

    def __init__(self, cause: str, code: str | None = None, *fixes: Fix, **about: str | int) -> None:
        super().__init__(cause)
        self.cause, self.code, self.fixes, self.about = cause, code or self.code, fixes, about

    def __str__(self) -> str:
        return self.worded(as_field)

    def worded(self, spell: Spelling) -> str:
        """Return the cause and the remedy."""
        return " ".join([self.cause, *(fix.worded(spell) for fix in self.fixes)]).strip()

    def advice(self, by_code: Mapping[str, str]) -> str:
        """Return an interface's own advice on this code, filled in from `about`."""
        try:
            return by_code[self.code].format_map(self.about)
        except KeyError:
            return ""

    def within(self, place: str) -> Self:
        """Return the same error, with `place` before its cause."""
        return type(self)(f"{place}{self.cause}", self.code, *self.fixes, **self.about)

    def as_data(self) -> dict[str, Any]:
        """Return the error as JSON holds it."""
        fields = [vars(fix) for fix in self.fixes]
        return {"code": self.code, "cause": self.cause, "fields": fields, "about": self.about}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Undo `as_data`."""
        fixes = (Fix(each["field"], *each["values"], say=each["say"]) for each in data["fields"])
        return cls(data["cause"], data["code"], *fixes, **data["about"])


class InvalidInputError(SoftassayError):
    """The request or the file cannot be used as it is."""

    code = "invalid_input"


class NotFoundError(SoftassayError):
    """The thing named does not exist."""

    code = "not_found"


class ConflictError(SoftassayError):
    """The request is sound, but the present state rules it out."""

    code = "conflict"


class StaleError(SoftassayError):
    """What the caller set out to change has been changed since the caller read it."""

    code = "stale"


class TooLargeError(SoftassayError):
    """The input is past a stated limit."""

    code = "too_large"


class BusyError(SoftassayError):
    """Too much work is waiting; the same request will succeed later."""

    code = "busy"


class UnavailableError(SoftassayError):
    """The database or a helper process cannot do the work at present."""

    code = "unavailable"


class UnauthenticatedError(SoftassayError):
    """A valid key is needed."""

    code = "key_refused"


class ForbiddenError(SoftassayError):
    """The caller may not do this."""

    code = "forbidden"

"""Bring the stored tree of an earlier format up to this release's, one format at a time.

A field that was added with a default needs no step here: a file without it gets the default.
"""

from collections.abc import Callable
from typing import Any

# Changes one record in place, given as {"record": name, "fields": {...}}.
Step = Callable[[dict[str, Any]], None]


def _from_format_1(node: dict[str, Any]) -> None:
    node["record"] = {"WidePool": "LearnedPool"}.get(node["record"], node["record"])


_STEPS: tuple[Step, ...] = (_from_format_1,)
FORMAT = len(_STEPS) + 1


def upgrade(tree: Any, version: int) -> None:
    """Change a tree of this format, in place, into one of `FORMAT`."""
    for step in _STEPS[version - 1 :]:
        _apply(step, tree)


def _apply(step: Step, node: Any) -> None:
    match node:
        case {"record": str(), "fields": dict(fields)}:
            _apply(step, list(fields.values()))
            step(node)
        case {"map": dict(entries)}:
            _apply(step, list(entries.values()))
        case list():
            for each in node:
                _apply(step, each)

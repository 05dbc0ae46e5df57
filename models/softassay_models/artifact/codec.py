"""Frozen dataclasses ↔ a JSON tree and a list of arrays.

Decoding follows the type annotations down from a root class that the caller names. The data only ever
picks among the types that an annotation lists, so it cannot import a module or build any other class.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from softassay_models.artifact.records import NAMES

Array = NDArray[Any]


def encode(root: object, place: Callable[[Array], int]) -> Any:
    """Return the tree, which points to each array by its `place` in the caller's list."""

    def walk(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"array": place(value)}
        if is_dataclass(value):
            values = {field.name: walk(getattr(value, field.name)) for field in fields(value)}
            return {"record": NAMES[type(value)], "fields": values}
        if isinstance(value, dict):
            return {"map": {key: walk(each) for key, each in value.items()}}
        if isinstance(value, tuple | list):
            return [walk(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    return walk(root)


def decode(tree: Any, root: type, arrays: Sequence[Array], choices: Mapping[type, Sequence[type]]) -> Any:
    """Build a `root`, or raise ValueError or TypeError. A field that is absent takes its default.

    `choices` lists the classes that may stand for each protocol.
    """

    def walk(node: Any, hint: Any) -> Any:
        for kind, arguments in _options(hint):
            match node:
                case {"record": name, "fields": dict(values)}:
                    for record in choices.get(kind, [kind]):
                        if isinstance(record, type) and record in NAMES and NAMES[record] == name:
                            return build(record, values)
                case {"array": int(at)} if kind is get_origin(Array):  # an alias of ndarray, in newer numpy
                    return arrays[at]
                case {"map": dict(values)} if kind in (dict, Any):
                    item = arguments[1] if arguments else Any
                    return {key: walk(each, item) for key, each in values.items()}
                case list() if kind in (list, Any):
                    return [walk(each, arguments[0] if arguments else Any) for each in node]
                case list() if kind is tuple:
                    hints = arguments[:1] * len(node) if arguments[-1] is ... else arguments
                    return tuple(walk(each, item) for each, item in zip(node, hints, strict=True))
                case None | bool() | int() | float() | str() if _is_instance(node, kind, arguments):
                    return node
        raise ValueError(f"expected {getattr(hint, '__name__', hint)}, found {str(node)[:60]}")

    def build(record: type, values: dict[str, Any]) -> Any:
        hints, scalars = _field_types(record)
        if unknown := values.keys() - hints.keys():
            raise ValueError(f"{record.__name__} has unknown fields: {str(sorted(unknown))[:60]}")
        # Nearly all of a wide model's tree is plain numbers in records.
        nested = {
            name: walk(each, hints[name]) for name, each in values.items() if type(each) not in scalars[name]
        }
        return record(**values | nested)

    return walk(tree, root)


def _is_instance(scalar: object, kind: Any, arguments: tuple[Any, ...]) -> bool:
    if kind is Literal:
        return scalar in arguments
    return kind is Any or type(scalar) is kind or (kind is float and type(scalar) is int)


@cache
def _options(hint: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    """Return each type that an annotation allows, with its arguments."""
    options = (
        get_args(hint) if get_origin(hint) in (Union, UnionType) else [NoneType if hint is None else hint]
    )
    return [(get_origin(each) or each, get_args(each)) for each in options]


@cache
def _field_types(record: type) -> tuple[dict[str, Any], dict[str, set[type]]]:
    """Return each field's annotation, and the scalar types that it takes as they are."""
    every = get_type_hints(record)
    hints = {field.name: every[field.name] for field in fields(record)}
    scalars = {NoneType, bool, int, float, str}
    return hints, {name: scalars & {kind for kind, _ in _options(hint)} for name, hint in hints.items()}

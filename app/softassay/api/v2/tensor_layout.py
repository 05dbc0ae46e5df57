"""Input tensors as rows of named tags."""

from collections.abc import Sequence
from itertools import chain

from softassay.api.v2.tensors import InputTensor
from softassay.errors import InvalidInputError
from softassay.serving.served import Served
from softassay.signals.values import Value


class TensorLayout:
    """Which tag each column of the inputs holds, and how many rows there are."""

    def __init__(
        self, inputs: Sequence[InputTensor], served: Served, named: list[str] | str | None, pinned: bool
    ) -> None:
        self._inputs, features = inputs, served.version.features
        self._is_matrix = len(inputs) == 1 and (named is not None or inputs[0].name not in features)
        if self._is_matrix:
            self.tags = tuple(_matrix_tags(served, named, pinned))
            self.count, width = [1, 1, *inputs[0].shape][-2:]
            if width != len(self.tags):
                raise InvalidInputError(
                    f"Input {inputs[0].name!r} has the shape {inputs[0].shape}, but there are "
                    f"{len(self.tags)} tags. Send the shape [rows, {len(self.tags)}]."
                )
        else:
            self.tags, self.count = tuple(each.name for each in inputs), _common_length(inputs)
        if len(set(self.tags)) < len(self.tags):
            raise InvalidInputError("A tag is named twice. Send each tag once.")

    def cells(self) -> list[Value]:
        """Return the values of `tags`, row after row."""
        if self._is_matrix:
            return self._inputs[0].cells()
        return list(chain.from_iterable(zip(*(each.cells() for each in self._inputs), strict=True)))


def _matrix_tags(served: Served, named: list[str] | str | None, pinned: bool) -> list[str]:
    """The next version may order its tags otherwise, and a bare matrix would then be silently misread."""
    if named:
        return [tag.strip() for tag in named.split(",")] if isinstance(named, str) else named
    if not pinned:
        version = served.version
        raise InvalidInputError(
            f"Name each input after its tag; GET /v2/models/{version.name} lists them. To send one "
            f"matrix, name its columns in the parameter `tags`, or ask for version {version.version} and "
            "keep its order."
        )
    return served.version.features


def _common_length(inputs: Sequence[InputTensor]) -> int:
    count = [*inputs[0].shape, 1][0] if inputs else 0
    for each in inputs:
        if [*each.shape, 1, 1][:2] != [count, 1]:
            raise InvalidInputError(
                f"Input {each.name!r} has the shape {each.shape}. Give every tag the shape [{count}]."
            )
    return count

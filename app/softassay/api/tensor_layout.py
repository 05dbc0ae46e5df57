"""Input tensors as rows of named tags."""

from collections.abc import Iterator, Mapping, Sequence

from softassay.api.tensors import InputTensor
from softassay.errors import InvalidInputError
from softassay.serving.inputs import Value
from softassay.serving.served import Served
from softassay_models.arrays import Matrix


class Layout:
    """Which tag each column of the inputs holds, and how many rows there are."""

    def __init__(
        self, inputs: Sequence[InputTensor], served: Served, named: list[str] | str | None, pinned: bool
    ) -> None:
        self._inputs, features = inputs, served.version.features
        self._is_matrix = len(inputs) == 1 and (named is not None or inputs[0].name not in features)
        if self._is_matrix:
            self.tags = _matrix_tags(served, named, pinned)
            self.count, width = [1, 1, *inputs[0].shape][-2:]
            if width != len(self.tags):
                raise InvalidInputError(
                    f"Input {inputs[0].name!r} has the shape {inputs[0].shape}, but there are "
                    f"{len(self.tags)} tags. Send the shape [rows, {len(self.tags)}]."
                )
        else:
            self.tags, self.count = [each.name for each in inputs], _common_length(inputs)
        if len(set(self.tags)) < len(self.tags):
            raise InvalidInputError("A tag is named twice. Send each tag once.")

    def columns(self) -> dict[str, Sequence[Value]]:
        """Return each tag's values."""
        if not self._is_matrix:
            return {each.name: each.cells() for each in self._inputs}
        cells = self._inputs[0].cells()
        return {tag: cells[at :: len(self.tags)] for at, tag in enumerate(self.tags)}

    def rows(self) -> Iterator[Mapping[str, Value]]:
        """Return each row's values by tag."""
        return (dict(zip(self.tags, row, strict=True)) for row in zip(*self.columns().values(), strict=True))

    def values(self, served: Served) -> Matrix:
        """Return the model's inputs."""
        return served.reader.read_columns(self.columns(), self.count)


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

"""Refuse settings that name a tag or a line that the model does not have, which is most likely a typo."""

from softassay.errors import Fix, InvalidInputError
from softassay.samples.checks import find_column, unfit
from softassay.schemas.models import ModelSettings, Version
from softassay.serving.windows import window_of
from softassay.signals.lines import choose_line, lines_in_service
from softassay.tables.columns import Column


def check_settings(settings: ModelSettings, before: ModelSettings, version: Version) -> None:
    """Check what is new. What was set for an earlier version may stay."""
    rhythms = window_of(version, settings).read_by(version.features)
    tags = [Column(name=tag, kind="category" if each.states else "number") for tag, each in rhythms.items()]
    numbers = [each for each in tags if each.kind == "number"]
    for tag in _limited(settings) - _limited(before):
        find_column(numbers, tag, "tag_limits", "the model's set of number tags")
    for tag in settings.levers.keys() - before.levers.keys():
        find_column(numbers, tag, "levers", "the model's set of number tags")
    if settings.lines.keys() - before.lines.keys() and not version.lines:
        fix = Fix("line", say="Fit it with {}, or leave the lines out.")
        raise InvalidInputError(f"Model {version.name!r} has no lines.", "unknown_line", fix)
    if version.lines and settings.reads_line not in ("", before.reads_line):
        fix = Fix("reads_line", say="Leave {} out.")
        raise InvalidInputError(f"Each line of {version.name!r} takes its own readings.", "unknown_line", fix)
    lines = lines_in_service(version.lines, settings.lines)
    for source in set(settings.tag_map) - set(before.tag_map):
        column = find_column(tags, source.input, "tag_map", "the model's set of tags")
        if column.kind == "category" and (source.scale, source.offset) != (1, 0):
            raise unfit(f"{column.name!r} holds texts.", "tag_map", "Give it no scale or offset in {}.")
        if source.line:
            choose_line(version.name, source.line, lines, settings.reads_line)


def _limited(settings: ModelSettings) -> set[str]:
    return set(settings.tag_limits).union(*(each.tag_limits for each in settings.lines.values()))

"""What a process log must hold for a sensor."""

from collections.abc import Collection, Iterable

from softassay.samples.tag_values import check_tags
from softassay.serving.served import Served
from softassay.signals.tag_map import Feed, feeds_of
from softassay.tables.columns import Column, Kind
from softassay_models.samples import Tag


def text_columns(sensors: Iterable[Served]) -> dict[str, Kind]:
    """Name the plant tags that are to be read as texts, though a file may hold only states like 1 and 2."""
    return {
        feed.tag: "category"
        for served in sensors
        for name, rhythm in served.window.read_by(served.reader.names).items()
        if rhythm.states
        for feed in feeds_of(name, served.window.tag_map, served.feed)
    }


def check_log(served: Served, columns: Collection[Column], rows: int) -> list[str]:
    """Refuse a log whose columns cannot be the sensor's plant tags, and return those that it lacks."""
    logged, units = {each.name for each in columns}, {tag.name: tag.unit for tag in served.sensor.tags}
    tags = []
    for name, rhythm in served.window.read_by(served.reader.names).items():
        feeds = feeds_of(name, served.window.tag_map, served.feed)
        # A log has a renamed tag under either name. A scale may be there to convert its unit.
        unit = units.get(name) if all(each == Feed(each.tag, each.start) for each in feeds) else None
        names = [each.tag for each in feeds if each.tag in logged] or [feeds[-1].tag]
        tags += [Tag(each, unit, rhythm.states) for each in dict.fromkeys(names)]
    return check_tags(list(columns), rows, tags)

"""After the last pass: refuse what stayed ambiguous, and say what was decided."""

from collections import Counter

from softassay.errors import Fix, InvalidInputError
from softassay.signals.masses import mass_factor
from softassay.tables.cells import flags, numbers, vocabulary
from softassay.tables.cells.evidence import Example
from softassay.tables.columns import Column
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.layout.time_columns import holds_only_dates
from softassay.tables.options import Conventions, as_text
from softassay.tables.survey import Survey
from softassay.wording import counted, listed, quoted

_CENSORED_AS = {"half": "half the limit", "limit": "the limit", "zero": "zero"}
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_FORCED = {"number": "read 0.031* as 0.031, and other such cells as gaps", "time": "read such cells as gaps"}
_MOST_NOTES = 10


def check(survey: Survey) -> None:
    """Refuse the file if any value is in doubt."""
    context, kinds = survey.context, survey.plan.kinds
    if survey.dates:
        survey.dates.check(context.options.date_order, context.earlier.date_order)
    in_file = survey.marks_in_file(kinds)
    if (stated := context.options.decimal) and in_file and stated not in in_file:
        found = "comma" if stated == "." else "point"
        raise InvalidInputError(
            f"The file's numbers have a decimal {found}, and none has the mark that was given.",
            "unclear_number",
            Fix("decimal", found),
        )
    for source in context.sources:
        kind, evidence = kinds[source.key], survey.evidence[source.key]
        _check_words(survey, source)
        if kind == "number" and not context.options.decimal and not survey.proven_mark(source.key, in_file):
            point_is_usual = context.grid.separator != ";" and "," not in in_file
            numbers.check_unproven(evidence, source.name, context.grid.place, point_is_usual)
        count, example = _strays(survey, source)
        if example and not source.kind and not evidence.tolerates(count):
            raise InvalidInputError(
                f"{_where(survey, source, example)} is not a {kind}.",
                "unclear_kind",
                Fix(kind, source.name, say=f"Correct it, or give {{}} to {_FORCED[kind]}."),
                as_text(source.name),
            )
    for clock in survey.clocks.values():
        if clock.skipped:
            raise clock.skipped
    if survey.order and survey.order.doubt:
        raise survey.order.doubt


def _check_words(survey: Survey, source: ColumnSource) -> None:
    """Refuse texts far down a column that change what the numbers mean."""
    kind, evidence = survey.plan.kinds[source.key], survey.evidence[source.key]
    units = (
        [text for text in evidence.texts if vocabulary.SURE_UNIT.fullmatch(text)] if kind == "number" else []
    )
    others = [unit for unit in units if mass_factor(unit.strip("()[]"), source.unit) != 1]
    if others and source.name not in survey.context.options.number:
        raise InvalidInputError(
            f"Column {quoted(source.name)} holds the unit {quoted(others[0])} among its numbers, so the rows "
            "above and below may differ in unit. Upload each table as a file of its own.",
            "unclear_unit",
            Fix("number", source.name, say="If all are in one unit, give {}."),
        )
    is_late = kind == "category" and not source.kind and not flags.holds_flags(source.name, source.levels)
    if is_late and not evidence.values and flags.holds_flags(source.name, list(evidence.words)):
        raise InvalidInputError(
            f"Column {quoted(source.name)} holds a < or > too far down to be joined to its result. Write "
            "such results as <0.01.",
            "unclear_status",
            as_text(source.name),
        )


def _strays(survey: Survey, source: ColumnSource) -> tuple[int, Example | None]:
    kind, evidence = survey.plan.kinds[source.key], survey.evidence[source.key]
    return (0, None) if kind == "category" else evidence.strays(kind)


def _where(survey: Survey, source: ColumnSource, example: Example) -> str:
    return f"Column {quoted(source.name)}, {survey.context.grid.place} {example.line}: {quoted(example.text)}"


def annotated(survey: Survey, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Add units, and the counts of status texts."""
    sources = {source.name: source for source in survey.context.sources}
    result = []
    for column in columns:
        source = sources[column.name]
        evidence = survey.evidence[source.key]
        details: dict[str, object] = {"gaps": dict(evidence.texts)} if column.kind != "category" else {}
        if column.kind == "number":
            details["unit"] = source.unit or ("%" if evidence.percent else None)
        result.append(column.model_copy(update=details))
    return tuple(result)


def conventions(survey: Survey) -> Conventions:
    """Return what this file settles for later ones."""
    context = survey.context
    marks = survey.marks_in_file(survey.plan.kinds)
    options, earlier = context.options, context.earlier
    return Conventions(
        timezone=options.timezone or earlier.timezone,
        encoding=earlier.encoding if (options.encoding or "utf").startswith("utf") else options.encoding,
        stamp=options.stamp or ("end" if _ends_periods(survey) else earlier.stamp),
        decimal=context.options.decimal or (marks.pop() if len(marks) == 1 else context.earlier.decimal),
        date_order=survey.plan.order if survey.dates else context.earlier.date_order,
        censored=context.censored,
        dates_only=tuple(each.name for each in context.sources if holds_only_dates(each, context.grid)),
        repeats=options.repeats or earlier.repeats,
        teq=earlier.teq,
        oxygen_reference=earlier.oxygen_reference,
    )


def _ends_periods(survey: Survey) -> bool:
    """Whether the only time column is named like Hour Ending, or counts the hours from 1 to 24."""
    times = [each for each in survey.context.sources if survey.plan.kinds[each.key] == "time"]
    if len(times) != 1:
        return False
    counts_from_one = vocabulary.HOUR_NAME.fullmatch(times[0].name) and "24" in times[0].levels
    return bool(counts_from_one or vocabulary.ENDING_NAME.fullmatch(times[0].name))


def notes(survey: Survey, columns: tuple[Column, ...]) -> list[str]:
    """Say how the cells were read."""
    return [*_on_numbers(survey, columns), *_on_gaps(survey, columns), *_on_times(survey)]


def _on_numbers(survey: Survey, columns: tuple[Column, ...]) -> list[str]:
    said = []
    if "," in survey.plan.marks.values() or "," in survey.marks_in_file(survey.plan.kinds):
        said.append("Numbers have a decimal comma.")
    elif any("," in survey.evidence[key].ambiguous for key in survey.plan.marks):
        said.append("Numbers have a decimal point, and commas between thousands.")
    if censored := [column for column in columns if column.censored]:
        said.append(
            f"Kept {counted(sum(column.censored for column in censored), 'censored value')} in "
            f"{listed(column.name for column in censored)}: one below a limit (<) is read as "
            f"{_CENSORED_AS[survey.context.censored]}, one above a limit (>) as the limit."
        )
    if labels := [column.name for column in columns if column.kind == "category"]:
        said.append(f"Read as text: {listed(labels)}.")
    return said


def _on_gaps(survey: Survey, columns: tuple[Column, ...]) -> list[str]:
    texts: Counter[str] = Counter()
    for column in columns:
        texts.update(column.gaps)
    kinds = ", ".join(f"{count:,} × {quoted(text)}" for text, count in texts.most_common(_MOST_NOTES))
    said = [f"Read as gaps: {kinds}{', …' * (len(texts) > _MOST_NOTES)}."] if texts else []
    for source in survey.context.sources:
        count, example = _strays(survey, source)
        if example and len(said) <= _MOST_NOTES:
            more = f", like {count - 1:,} more there" if count > 1 else ""
            kind = survey.plan.kinds[source.key]
            said.append(f"{_where(survey, source, example)} is not a {kind} and became a gap{more}.")
    return said


def _on_times(survey: Survey) -> list[str]:
    said = [f"Dates have the {_ORDER_NAMES[survey.plan.order]}."] if survey.dates else []
    zones = dict.fromkeys(clock.zone for clock in survey.clocks.values())
    said += [f"Times without a zone are read in {zone}." for zone in zones]
    said += [
        f"The file gives the zone of {quoted(each.name)} as {quoted(each.zone)}; `timezone` overrides that."
        for each in survey.context.sources
        if each.zone and each.key in survey.clocks
    ]
    if survey.order and survey.order.midnights:
        moved = counted(survey.order.midnights, "time")
        said.append(f"Moved {moved} from midnight on to the next day, by the rows' order.")
    if conventions(survey).stamp == "end":
        said.append(
            "In a log, each value is taken to cover the time before its stamp. `stamp=start` changes that."
        )
    if undecided := sum(clock.undecided for clock in survey.clocks.values()):
        said.append(
            f"The clocks went back, and the order of the rows does not show on which side of that "
            f"{counted(undecided, 'time')} fell; each is up to an hour off."
        )
    return said

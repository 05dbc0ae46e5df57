"""After the last pass: refuse what stayed ambiguous, and say what was decided."""

from collections import Counter

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import numbers
from softassay.tables.cells.evidence import Example
from softassay.tables.columns import Column
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.options import Conventions, as_text
from softassay.tables.survey import Survey
from softassay.wording import counted, listed, quoted

_CENSORED_AS = {"half": "half the limit", "limit": "the limit", "zero": "zero"}
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MOST_NOTES = 10


def check(survey: Survey) -> None:
    """Refuse the file if any value is in doubt."""
    context, kinds = survey.context, survey.plan.kinds
    if survey.dates:
        survey.dates.check(context.options.date_order, context.earlier.date_order)
    in_file = survey.marks_in_file(kinds)
    for source in context.sources:
        kind, evidence = kinds[source.key], survey.evidence[source.key]
        if kind == "number" and not context.options.decimal and not survey.proven_mark(source.key, in_file):
            point_is_usual = context.grid.separator != ";" and "," not in in_file
            numbers.check_unproven(evidence, source.name, context.grid.place, point_is_usual)
        count, example = _strays(survey, source)
        if example and not source.kind and not evidence.tolerates(count):
            raise InvalidInputError(
                f"{_where(survey, source, example)} is not a {kind}.",
                "unclear_kind",
                Fix(kind, source.name, say="Correct it, or give {} to read such cells as gaps."),
                as_text(source.name),
            )
    for clock in survey.clocks.values():
        if clock.skipped:
            raise clock.skipped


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
    return Conventions(
        timezone=context.zone,
        decimal=context.options.decimal or (marks.pop() if len(marks) == 1 else context.earlier.decimal),
        date_order=survey.plan.order if survey.dates else context.earlier.date_order,
        censored=context.options.censored,
    )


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
            f"{_CENSORED_AS[survey.context.options.censored]}, one above a limit (>) as the limit."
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
    if survey.clocks:
        said.append(f"Times without a zone are read in {survey.context.zone}.")
    if undecided := sum(clock.undecided for clock in survey.clocks.values()):
        said.append(
            f"The clocks went back, and the order of the rows does not show on which side of that "
            f"{counted(undecided, 'time')} fell; each is up to an hour off."
        )
    return said

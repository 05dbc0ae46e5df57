"""A version, in words for a terminal."""

from collections.abc import Callable, Mapping
from typing import Any

from softassay.cli.terminal import columns
from softassay.figures import BASELINES, METHODS, figure, percent

Json = Mapping[str, Any]
_TAGS_SHOWN, _LEFT_OUT_SHOWN = 5, 8


def title(version: Json) -> str:
    """Name a version."""
    return f"{version['name']} version {version['version']}"


def standing(version: Json) -> str:
    """Say whether a version serves, and how to make it."""
    if version["active"]:
        return "It is in service."
    return f"It is not in service. `softassay promote {version['name']} {version['version']}` puts it there."


def score(version: Json) -> str:
    """Give the one figure by which versions are compared."""
    if not (scores := version["validation"]):
        return ""
    if version["task"] == "classification":
        return f"accuracy {percent(scores['accuracy'])}"
    return f"RMSE {figure(scores['rmse'])}"


def describe(version: Json) -> str:
    """Sum up a fit: what it used, how well it did, and whether it serves."""
    if version["status"] in ("queued", "running"):
        follow = f"softassay models {version['name']} {version['version']}"
        return f"{title(version)} is {version['status']}. `{follow}` shows how it stands."
    if version["status"] != "succeeded":
        return f"{title(version)}: {version['status']}. {version['error'] or ''}".strip()
    validation, unit = version["validation"], f" ({version['unit']})" * bool(version["unit"])
    means = f"{version['window']['length']} means of " if version["window"] else ""
    heading = (
        f"{title(version)} estimates {version['target']}{unit} from {means}{len(version['features'])} tags.\n"
        f"{METHODS[version['method']]}, ensemble of {len(version['members'])}, lambda {version['lambda']:g}."
    )
    scores = f"On {validation['scored'] or validation['rows']:,} held-out rows:\n{_scores(version)}"
    tags = [[percent(each["share"]).rjust(4), each["tag"]] for each in version["importance"][:_TAGS_SHOWN]]
    blocks = [heading, scores, _verdict(validation), f"Tags that matter most:\n{columns(tags, '  ')}"]
    if validation.get("lines"):
        blocks.insert(2, f"Each line:\n{_lines(version)}")
    if left_out := (version["preparation"] or {}).get("left_out"):
        rows = [[each["column"], each["reason"]] for each in left_out[:_LEFT_OUT_SHOWN]]
        more = f"\n  and {len(left_out) - len(rows)} more" * (len(left_out) > len(rows))
        blocks.append(f"Left out:\n{columns(rows, '  ')}{more}")
    if ledger := _ledger_use(version["assays"]):
        blocks.append(ledger)
    return "\n\n".join([*blocks, standing(version)])


def _ledger_use(use: Json | None) -> str:
    lines = []
    if use and (use["added"] or use["corrected"]):
        lines.append(f"From the ledger: {len(use['added'])} assays added, {len(use['corrected'])} corrected.")
    if use and (unused := use["unused"]):
        rows = [[str(each["assay"]), each["reason"]] for each in unused[:_LEFT_OUT_SHOWN]]
        lines.append(f"Assays not used ({len(unused)}):\n{columns(rows, '  ')}")
    return "\n".join(lines)


def _scores(version: Json) -> str:
    validation = version["validation"]
    models = {"This model": validation} | {
        BASELINES.get(name, name): scores for name, scores in validation["baselines"].items()
    }
    show: Callable[[float | None], str]
    if version["task"] == "classification":
        heads, keys, show = ["Accuracy", "Balanced"], ["accuracy", "balanced_accuracy"], percent
    else:
        heads, keys, show = ["RMSE", "MAE", "R²"], ["rmse", "mae", "r2"], figure
    rows = [[name, *(show(scores[key]) for key in keys)] for name, scores in models.items()]
    return columns([["", *heads], *rows], "  ")


def _lines(version: Json) -> str:
    """A pooled score can hide a line on which the model loses to that line's own mean."""
    show: Callable[[float | None], str]
    key, show, head = ("accuracy", percent, "Accuracy") if version["labels"] else ("rmse", figure, "RMSE")
    rows = []
    for line, own in version["validation"]["lines"].items():
        guess: Json = next(iter(own["baselines"].values()), {})
        rows.append(
            [line, str(own["rows"]), show(own[key]), show(guess.get(key)), "yes" if own["skill"] else "no"]
        )
    return columns([["Line", "Assays", head, "Its constant guess", "Skill"], *rows], "  ")


def _verdict(validation: Json) -> str:
    lines = ["It clearly beats a constant guess."]
    if not validation["skill"]:
        lines = [f"WARNING: no skill shown, so its estimates are `uncertain`. {validation['skill_reason']}"]
    if interval := validation["interval"]:
        lines.append(
            interval["reason"]
            or f"Its {100 * interval['level']:g}% intervals held {percent(interval['coverage'])} of them."
        )
    return "\n".join(lines)

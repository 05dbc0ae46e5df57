"""The README's example works, and the manual's links and settings are whole."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from softassay.settings import Settings
from tests.service.harness import PATIENCE

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"))
}


@pytest.mark.skipif(not shutil.which("curl"), reason="the README uses curl")
def test_the_readmes_table_is_fitted_and_its_example_gets_a_good_estimate(service, name):
    answers = []
    for line in re.findall(r"^curl (.*)", PAGES[ROOT / "README.md"], re.MULTILINE):
        arguments = shlex.split(line.replace("localhost:8000", service.url).replace("dxn", name))
        curl = ["curl", "--fail", "--noproxy", "*", *arguments]
        answers += [subprocess.run(curl, capture_output=True, check=True, timeout=PATIENCE, cwd=ROOT).stdout]

    version, estimate = map(json.loads, answers)
    assert version["status"] == "succeeded"
    assert (estimate["quality"], estimate["limit_status"]) == ("good", "below")


def anchors(text):
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


def test_every_link_leads_to_a_file_and_to_a_heading_in_it():
    broken = []
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!\w+://)([^)#\s]*)#?([^)\s]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or anchor not in anchors(PAGES.get(target, "")):
                broken.append(f"{path.name}: {file}#{anchor}")

    assert broken == []


def test_the_readme_lists_every_page_and_the_manual_every_setting():
    pages = [f"docs/{path.name}" for path in PAGES if path.parent != ROOT]
    settings = [f"`{name.upper()}`" for name in Settings.model_fields]

    assert [page for page in pages if page not in PAGES[ROOT / "README.md"]] == []
    assert [each for each in settings if each not in PAGES[ROOT / "docs/configuration.md"]] == []

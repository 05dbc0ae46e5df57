"""Sister lines, the tag map and imports in the console."""

import re

import pytest
from playwright.sync_api import expect

from tests.service.api.test_lines import Sisters, table
from tests.service.console.test_pages import heading
from tests.service.plant_data import body_of, upload


def test_each_line_has_its_faceplate_its_limits_and_its_tag_map(visit, service, client, name):
    a, b = f"{name}.a", f"{name}.b"
    tab = visit(service)
    page = tab.open(f"/#/fit?dataset={upload(client, table([a, b]))}&name={name}")
    for label, choice in (("Target", "dxn"), ("Line column", "line")):
        page.get_by_label(label, exact=True).select_option(choice)
    page.get_by_text("Method and validation").click()
    page.get_by_label("Preset").select_option("paper")
    tab.click("Start the fit")
    tab.click("See it live", "link")
    heading(page, f"{name} · Line 1")

    tab.click("Tags", "link")
    page.get_by_label(f"Low limit of {a}").fill("-1")
    tab.click("Save")
    expect(page.get_by_text("are in force")).to_be_visible()
    tab.click("Map a tag…")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("The model's tag").select_option(b)
    dialog.get_by_label("Line").select_option("2")
    for label, text in (("The plant's tag", f"{name}.new"), ("From", "2025-07-01T08:00"), ("Scale", "0")):
        dialog.get_by_label(label).fill(text)
    tab.click("Save")
    expect(dialog.get_by_role("alert")).to_have_text("A scale of 0 would give every reading the same value.")
    dialog.get_by_label("Scale").fill("0,01")
    tab.click("Save")
    expect(page.get_by_role("row", name=f"{name}.new 2 2025-07-01 08:00 0.01")).to_be_visible()
    page.get_by_label("Line 2").click()
    page.get_by_label("Emission limit").fill("30")
    page.get_by_label(f"High limit of {a}").fill("50")
    with page.expect_response("**/settings"):
        tab.click("Save")
    settings = body_of(client.get(f"/models/{name}"))["settings"]
    assert settings["lines"]["2"]["tag_limits"] == {a: {"low": -1, "high": 50}}

    readings = [{"values": {a: 5, b: 2}, "line": "1"}, {"values": {a: 5, f"{name}.new": 800}, "line": "2"}]
    assert client.post("/readings", json={"readings": readings}).is_success
    tab.open("/#/")
    first, second = (page.get_by_role("article", name=f"{name} · Line {line}") for line in "12")
    for card, line in ((first, "1"), (second, "2")):
        expect(card.locator(".readout b")).to_have_text(re.compile(r"\d"))
        value = body_of(client.get(f"/predict?model={name}&line={line}"))["value"]
        assert float(card.locator(".readout b").inner_text()) == pytest.approx(value, abs=0.06)
    expect(second).to_contain_text("Above the limit")
    second.get_by_role("link").first.click()
    expect(page.get_by_role("row", name=f"{b} 8.000")).to_be_visible()
    page.get_by_label("Line 1").click()
    expect(page.get_by_role("row", name=f"{b} 2.000")).to_be_visible()


def test_an_import_that_reads_another_models_tags_says_so_until_it_is_confirmed(visit, service, client, name):
    source = Sisters(client, exclude=["line"])
    source.send({source.a: 5, source.b: 5})
    export = client.get(f"/models/{source.name}/versions/1/export").content
    tab = visit(service)
    page = tab.open(f"/#/models/{source.name}/versions")
    tab.click("Import a version…")
    page.get_by_label("Exported file").set_input_files({"name": "a", "mimeType": "x/y", "buffer": export})
    page.get_by_label("Model", exact=True).fill(name)
    tab.click("Import")
    expect(page.get_by_text(f"These are the tags of '{source.name}'")).to_be_visible()

    tab.click("See it live", "link")
    expect(page.get_by_text("Uncertain quality").first).to_be_visible()
    tab.click("It is meant to read them")
    tab.click("Confirm")
    expect(page.get_by_text("Good quality")).to_be_visible()
    assert tab.errors == []

"""The console in a real browser."""

import csv
import io
import itertools
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from softassay.roles import Role
from softassay.schemas.audit import Author
from softassay.store import keys
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, truth, upload

# With few digits, a reading would pass for the one before it, rounded.
NUDGES = itertools.count(0.00137, 0.01173)
MARKUP = "<b>CO<img src=x> &amp; %{y}"


def file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def exports():
    """An hourly log whose tags hold for a day, and a lab sheet with an assay at each noon."""
    days = [line.split(",") for line in assay_csv(rows=40).splitlines()[1:]]
    log, lab = ["time,temp,O2,CO,line"], ["time,dxn"]
    wobble = np.random.default_rng(0).normal(0, 0.01, (len(days), 24, 3))
    for day, (*numbers, line, result) in enumerate(days):
        midnight = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)
        for hour, values in enumerate(np.array(numbers, dtype=float) + wobble[day]):
            log.append(",".join([f"{midnight + timedelta(hours=hour):%F %R}", *map(str, values), line]))
        lab.append(f"{midnight:%F} 12:00,{result}")
    return file("log.csv", "\n".join(log)), file("lab.csv", "\n".join(lab))


def feed(client, hours=0):
    """Send the usual inputs for the last so many hours, and for now. They move, so as not to freeze."""
    now, nudge = datetime.now(UTC), next(NUDGES)
    readings = [
        {
            "time": (now - timedelta(hours=back)).isoformat(),
            "values": INPUTS | {tag: INPUTS[tag] + back / 100 + nudge for tag in ("temp", "O2", "CO")},
        }
        for back in range(hours + 1)
    ]
    assert client.post("/readings", json={"readings": readings}).status_code == 204


def heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def test_from_two_exports_through_fit_lambda_and_promotion_to_a_live_value(visit, service, client, name):
    tab = visit(service)
    for export in exports():
        page = tab.open("/#/data")
        page.locator("input[type=file]").set_input_files(export)
        heading(page, export["name"])
    expect(page.locator(".plot .point")).to_have_count(40)

    tab.click("Align…", "link")
    page.get_by_label("Length of sampling").fill("6h")
    tab.click("Align")
    heading(page, "lab.csv aligned with log.csv")

    tab.click("Fit a sensor", "link")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Limit", exact=True).fill("20,5")
    page.get_by_label("O2").uncheck()
    page.get_by_text("Method and validation").click()
    page.get_by_label("Preset").select_option("paper")
    tab.click("Start the fit")
    page.get_by_text("Inside the method").click()
    expect(page.locator(".plot.js-plotly-plot")).to_have_count(4)
    first = body_of(client.get(f"/models/{name}/versions/1"))
    assert (first["features"], first["limit"]) == (["temp", "CO", "line"], 20.5)
    assert name in tab.download("Report").read_text(encoding="utf-8")

    page.get_by_role("slider").press("End")
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.get_by_text("λ = 0.99")).to_be_visible()
    table = csv.DictReader(io.StringIO(tab.download("Download the table").read_text(encoding="utf-8")))
    [winner] = [row for row in table if row["selected"] == "true"]
    expect(page.get_by_text(f"The ensemble of {winner['size']} member")).to_be_visible()
    tab.click("Save as a new version")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    heading(page, f"{name}, version 2")
    assert body_of(client.get(f"/models/{name}/versions/2"))["lambda"] == 0.99

    feed(client, hours=7)
    tab.click("Compare", "link")
    expect(page.get_by_role("row", name="Time with good quality")).to_be_visible()
    tab.click("Promote")
    page.get_by_role("dialog").get_by_label("Reason").fill("Closer to the lab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Below the limit")).to_be_visible()
    shown, live = float(page.locator(".readout b").inner_text()), client.get(f"/predict?model={name}").json()
    assert live["version"] == 2
    assert shown == pytest.approx(live["value"], abs=0.01) == pytest.approx(truth(**INPUTS), abs=0.3)
    expect(page.get_by_role("row", name=re.compile(r"^temp 915"))).to_be_visible()

    trend = page.get_by_role("img", name="The trend").locator(".nsewdrag").first
    trend.drag_to(trend, source_position={"x": 100, "y": 50}, target_position={"x": 400, "y": 50}, force=True)
    tab.click("Back to now")
    expect(page.get_by_role("button", name="Back to now")).to_be_hidden()

    tab.click("Lab", "link")
    page.get_by_label("Sampling began").fill("2025-07-01T08:00")
    page.get_by_label("Sampling ended").fill("2025-07-01T14:00")
    page.get_by_label("Result").fill("0,0793")
    tab.click("Store the assay")
    expect(page.get_by_role("row", name="2025-07-01 08:00 2025-07-01 14:00 0.0793")).to_be_visible()
    [assay] = body_of(client.get(f"/models/{name}/assays?posted=true"))["items"]
    assert (assay["start"], assay["value"]) == ("2025-07-01T06:00:00Z", 0.0793)

    tab.click("Versions", "link")
    tab.confirm("Roll back")
    expect(page.get_by_text(f"Version 1 of {name} is in service.")).to_be_visible()
    tab.click("Audit trail", "link")
    expect(page.get_by_role("row", name="Promoted 2 local Closer to the lab")).to_be_visible()
    assert tab.errors == []


def test_an_exported_version_is_imported_under_another_name(visit, service, client, name):
    fit(client, name)
    tab = visit(service)
    page = tab.open(f"/#/models/{name}/versions/1")
    exported = tab.download("Export")

    tab.open(f"/#/models/{name}/versions")
    tab.click("Import a version…")
    page.get_by_label("Exported file").set_input_files(exported)
    page.get_by_label("Model", exact=True).fill(f"печь.{name}")
    tab.click("Import")

    heading(page, f"печь.{name}, version 1")
    assert predict(client, f"печь.{name}")["value"] == predict(client, name)["value"]
    assert tab.errors == []


def test_engineering_limits_are_set_kept_and_cleared(visit, service, client, name):
    fit(client, name)
    before = {"temp": {"low": 1e-7, "high": 1234.56789012}, "CO": {"high": 500}}
    body_of(client.put(f"/models/{name}/settings", json={"tag_limits": before}))
    tab = visit(service)
    page = tab.open(f"/#/models/{name}/limits")
    page.get_by_label("High limit of CO").clear()
    page.get_by_label("Low limit of O2").fill("0")
    page.get_by_label("High limit of O2").fill("1,250")
    tab.click("Save")
    expect(page.get_by_role("alert")).to_contain_text("“High limit of O2”: This must be a number")
    page.get_by_label("High limit of O2").fill("20,9")
    tab.click("Save")

    expect(page.get_by_text("are in force")).to_be_visible()
    limits = body_of(client.get(f"/models/{name}"))["settings"]["tag_limits"]
    assert limits == {"temp": before["temp"], "O2": {"low": 0, "high": 20.9}}


def test_a_misread_file_is_corrected_without_choosing_it_again(visit, service, client):
    tab = visit(service)
    page = tab.open("/#/data")
    page.locator("input[type=file]").set_input_files(file("lab.csv", "time,line\n2025-03-04 10:00,1\n"))
    heading(page, "lab.csv")
    misread = page.url.rsplit("/", 1)[1]

    tab.click("Correct…")
    page.get_by_text("How to read it").click()
    page.get_by_label("Time zone of the file").fill("Mars/Olympus")
    page.get_by_text("Rows and columns").click()
    page.get_by_label("Columns of text").fill("line")
    tab.click("Read it again")
    expect(page.get_by_role("alert")).to_contain_text("'Mars/Olympus' is not a time zone")
    page.get_by_label("Time zone of the file").fill("UTC-5")
    tab.click("Read it again")

    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("row", name="line Text")).to_be_visible()
    expect(page.get_by_role("row", name="2025-03-04 10:00:00 1")).to_be_visible()
    rows = body_of(client.get(f"/datasets/{page.url.rsplit('/', 1)[1]}/rows"))["rows"]
    assert rows == [{"time": "2025-03-04T15:00:00Z", "line": "1"}]
    assert client.get(f"/datasets/{misread}").status_code == 404


def test_markup_in_names_and_units_stays_text_even_in_plots_and_on_a_phone(visit, service, client, name):
    tag = MARKUP + "Расход_водорода" * 8
    fit(client, name, upload(client, assay_csv().replace("CO", tag)), unit="<i>ng</i>")
    tab = visit(service, viewport={"width": 360, "height": 700})
    page = tab.open(f"/#/models/{name}/versions/1")

    expect(page.get_by_role("cell", name=tag)).to_be_visible()
    expect(page.locator(".xtitle").first).to_have_text("Measured (<i>ng</i>)")
    page.get_by_text("Inside the method").click()
    error_map = page.get_by_role("img", name="The error of each kernel")
    error_map.locator(".nsewdrag").hover(force=True)
    expect(error_map.locator(".hovertext")).to_contain_text("<i>ng</i>")
    assert page.locator("main :is(b, img)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert tab.errors == []


@pytest.mark.parametrize("silence", ["refused", "hanging"])
def test_a_value_leaves_the_screen_when_the_service_falls_silent(visit, service, client, name, silence):
    fit(client, name)
    feed(client)
    tab = visit(service)
    tab.page.clock.install()
    page = tab.open("/")
    card = page.get_by_role("article", name=name)
    expect(card.locator(".readout b")).to_have_text(re.compile(r"8\.\d+"))
    assert not [url for url in tab.requests if "plotly" in url]

    held = []
    page.route("**/sensors", lambda route: route.abort() if silence == "refused" else held.append(route))
    with page.expect_request("**/sensors"):
        page.clock.fast_forward(2000)
    if silence == "hanging":
        page.clock.fast_forward(9000)
        assert card.locator(".readout b").inner_text() == "No value"
    expect(card.get_by_text("No answer")).to_be_visible()
    expect(card.locator(".faceplate")).not_to_contain_text(re.compile(r"\d\.\d|Good"))

    for route in held:
        route.abort()
    page.unroute("**/sensors")
    expect(card.locator(".readout b")).to_have_text(re.compile(r"8\.\d+"))


def test_with_keys_on_the_console_signs_in_and_sends_the_key_only_as_a_header(visit, start_service, database):
    with database.write() as connection:
        secret = keys.create(connection, Author("test"), "engineer", Role.ADMIN)
    tab = visit(start_service("--no-fit-worker"))
    page = tab.open("/#/data")
    for typed in ("wrong", secret):
        expect(page.get_by_label("Key")).to_be_focused()
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        expect(
            page.get_by_text("unknown or revoked" if typed == "wrong" else "Nothing has been")
        ).to_be_visible()

    page.locator("input[type=file]").set_input_files(file("assays.csv", assay_csv()))
    assert tab.download("Download as CSV").read_text(encoding="utf-8").startswith("temp,O2,CO,line,dxn")

    tab.click("Fit a sensor", "link")
    page.get_by_label("Target", exact=True).select_option("dxn")
    tab.click("Start the fit")
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    tab.click("Cancel the fit")
    expect(page.get_by_text("The fit was cancelled.")).to_be_visible()

    tab.click("Sign out")
    heading(page, "Sign in")
    assert not [url for url in tab.requests if secret in url]
    assert secret not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")

    with database.write() as connection:
        page.get_by_label("Key").fill(keys.create(connection, Author("test"), "dcs", Role.PLANT))
    tab.click("Sign in")
    expect(page.get_by_text("View only")).to_be_visible()
    for address, text in [("data", "assays.csv"), ("fit", "Cancelled"), ("models/dxn/versions", "Version 1")]:
        expect(tab.open(f"/#/{address}").get_by_text(text, exact=True)).to_be_visible()
        assert page.locator("main :is(button, .button, input)").count() == 0

    with database.write() as connection:
        [dcs] = [key for key in keys.every(connection) if key.name == "dcs"]
        keys.revoke(connection, Author("test"), dcs.id)
    tab.open("/#/")
    expect(page.get_by_text("unknown or revoked")).to_be_visible()
    page.reload()
    expect(page.get_by_text("unknown or revoked")).to_be_visible()


def test_swagger_ui_needs_no_internet(visit, service):
    tab = visit(service)

    expect(tab.open("/docs").get_by_text("/predict").first).to_be_visible()
    assert (tab.foreign_requests, tab.errors) == ([], [])

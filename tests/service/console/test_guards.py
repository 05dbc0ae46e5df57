"""What keeps the console from doing the wrong thing, or from hiding something."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.service.api.test_feedback import post_assay
from tests.service.console.test_pages import feed, heading
from tests.service.harness import wait_for
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, stock, upload

PHONE = {"width": 360, "height": 700}


def test_fit_again_repeats_the_whole_recipe_and_a_failed_version_can_be_deleted(visit, service, client, name):
    dataset = upload(client)
    upload(client, assay_csv(rows=30))
    tab = visit(service)
    page = tab.open(f"/#/fit?dataset={dataset}")
    page.get_by_label("Target", exact=True).select_option("dxn")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Limit", exact=True).fill("1 000")  # no assay is over it, so the fit fails
    page.get_by_label("Unit").fill("ng")
    page.get_by_label("The sensor gives").select_option("A label: over or under the limit")
    for tag in ("O2", "CO"):
        page.get_by_label(tag, exact=True).uncheck()
    page.get_by_text("Method and validation").click()
    for label, choice in (("Method", "PLS-OLS"), ("Interval", "95%"), ("Keep together by", "line")):
        page.get_by_label(label, exact=True).select_option(choice)
    tab.click("Start the fit")
    tab.click("Fit again", "link")
    tab.click("Start the fit")
    heading(page, f"{name}, version 2")
    expect(page.get_by_text("The fit failed.")).to_be_visible()

    again, first = body_of(client.get(f"/models/{name}/versions"))["items"]
    assert (again["recipe"], again["dataset"]) == (first["recipe"], dataset)
    assert (first["task"], first["limit"], first["recipe"]["exclude"]) == (
        "classification",
        1000,
        ["O2", "CO"],
    )
    tab.click("Delete this version")
    tab.click("Delete")
    expect(page.get_by_role("link", name=re.compile(r"^Version \d"))).to_have_text(["Version 1"])
    assert tab.errors == []


def test_fit_another_of_an_imported_version_preselects_no_dataset(visit, service, client, name):
    stock(client, name)
    tab = visit(service)
    page = tab.open(f"/#/models/{name}/versions")
    tab.click("Fit another", "link")

    expect(page.get_by_text("is not on this service")).to_be_visible()
    expect(page.get_by_label("Dataset")).to_have_value("")


def test_a_stale_page_neither_erases_a_limit_nor_names_the_wrong_version(visit, service, client, name):
    for _ in range(3):
        stock(client, name)
    tab = visit(service, viewport=PHONE)
    page = tab.open(f"/#/models/{name}/limits")
    page.get_by_label("High limit of O2").fill("21")
    low, high = (page.get_by_label(f"{side} limit of O2").bounding_box() for side in ("Low", "High"))
    assert low["y"] == high["y"]
    body_of(client.put(f"/models/{name}/settings", json={"tag_limits": {"CO": {"high": 500}}}))
    tab.click("Save")
    expect(page.get_by_role("alert")).to_contain_text("local changed its settings. Nothing was saved.")
    tab.click("Load the page again")
    expect(page.get_by_label("High limit of CO")).to_have_value("500")
    page.get_by_label("High limit of O2").fill("21")
    tab.click("Save")
    expect(page.get_by_text("are in force")).to_be_visible()

    tab.click("Audit trail", "link")
    expect(page.get_by_role("cell").filter(has_text="O2")).to_have_text("O2, high limit: from none to 21.")
    tab.click("Versions", "link")
    expect(page.get_by_role("button", name="Promote")).to_have_count(2)
    body_of(client.put(f"/models/{name}/active", json={"version": 2}))
    tab.click("Promote")
    expect(page.get_by_role("dialog")).to_contain_text("in place of version 2")


def test_a_wall_display_needs_no_hand(visit, service, client, name):
    stock(client, name)
    feed(client)
    body_of(client.delete(f"/models/{name}/active"))
    tab = visit(service)
    tab.page.clock.install()
    page = tab.open("/#/audit")
    heading(page, "Audit trail")

    # Neither the page's script nor its data can be fetched.
    page.route("**/*", lambda route: route.abort())
    page.evaluate(f"location.hash = '#/models/{name}'")
    heading(page, "This page cannot be shown")
    page.unroute("**/*")
    page.clock.fast_forward(3000)
    expect(page.get_by_text("No version of this model is in service.")).to_be_visible()
    body_of(client.put(f"/models/{name}/active", json={"version": 1}))
    page.clock.fast_forward(3000)
    expect(page.locator(".faceplate")).to_contain_text(re.compile(r"Latest reading\d+\ss ago"))

    now = datetime.now(UTC)
    for back in range(1, 5):
        time = (now - timedelta(minutes=back)).isoformat()
        assay = {"start": time, "end": time, "value": 10, "inputs": INPUTS, "confirmed": True}
        body_of(client.post(f"/models/{name}/assays", json=assay), 201)
    page.clock.fast_forward(20_000)
    expect(page.get_by_text("The sensor has drifted")).to_be_visible()
    expect(page.get_by_text("Lab assay, over its sampling time")).to_be_visible()
    wait_for(lambda: client.get(f"/models/{name}/events?kind=drift").json()["total"])
    tab.open("/#/")
    for text in ("The sensor has drifted", "drift from the lab", "not acknowledged"):
        expect(page.get_by_role("article", name=name)).to_contain_text(text)


def test_the_version_page_leads_with_what_speaks_against_it(visit, service, client, name):
    skewed = ["temp,O2,CO,line,dxn"]
    for row in assay_csv(noise=0.7).splitlines()[1:]:
        *inputs, result = row.split(",")
        skewed.append(",".join([*inputs, str(3 ** (float(result) - 9))]))
    fit(client, name, upload(client, "\n".join(skewed)), limit=1)
    stock(client, name, limit=9, task="classification")
    rows = body_of(client.get(f"/models/{name}/versions/1/held-out"))["items"]
    over = [row["estimate"] > 1 for row in rows if row["measured"] > 1]
    tab = visit(service)
    page = tab.open(f"/#/models/{name}/versions/1")

    against = page.get_by_role("region", name="Verdict").locator(".notice")
    for text in (
        f"caught {sum(over)} of {len(over)},",
        "PS-16 are not met",
        "more than the limit of 1",
    ):
        expect(against).to_contain_text(text)
    expect(page.get_by_text("Both scales are logarithmic")).to_be_visible()
    expect(page.get_by_role("img", name="against measured").locator(".shapelayer path")).to_have_count(2)

    page.get_by_text("Inside the method").click()
    tab.click("Save as a new version")
    expect(page.get_by_role("dialog")).to_contain_text("the same estimates as version 1")

    post_assay(client, name, 0, 1.0)
    tab.open(f"/#/models/{name}/compare/2")
    expect(page.get_by_role("row", name="Limit 1 9")).to_be_visible()
    expect(page.get_by_role("row", name="RMSE on")).to_have_text(re.compile(r"service[\d.]+–$"))
    assert tab.errors == []


def test_every_tab_of_a_new_sensor_loads_fits_a_phone_and_speaks_no_http(visit, service, client, name):
    stock(client, name)
    tab = visit(service, viewport=PHONE)
    page = tab.open(f"/#/models/{name}/audit")
    tabs = page.get_by_role("navigation", name="Sensor").get_by_role("link")
    expect(tabs.first).to_be_visible()

    for title in tabs.all_inner_texts():
        expect(tabs.filter(has_text=title)).to_be_in_viewport()
        tab.click(title, "link")
        expect(tabs.filter(has_text=title)).to_have_attribute("aria-current", "page")
        expect(page.locator(".loading")).to_have_count(0)
        assert not re.search(r"(GET|PUT|POST) /|`|undefined|NaN", page.locator("main").inner_text()), title
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), title
    assert [error for error in tab.errors if "Failed to load resource" not in error] == []

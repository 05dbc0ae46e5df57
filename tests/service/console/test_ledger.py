from playwright.sync_api import expect

from tests.service.api.test_assays import listed, timed_csv
from tests.service.api.test_feedback import post_assay
from tests.service.plant_data import body_of, fit, upload


def test_the_ledger_is_kept_and_a_backtest_run(visit, service, client, name):
    fit(client, name, upload(client, timed_csv()))
    post_assay(client, name, 0, 8500.0)
    sheet = upload(client, timed_csv(29, 32))
    tab = visit(service)
    page = tab.open(f"/#/models/{name}/lab")
    dialog = page.get_by_role("dialog")

    expect(page.get_by_text("is far from")).to_be_visible()
    tab.click("Correct")
    dialog.get_by_label("Result").fill("<17,0")
    tab.click("Correct")
    expect(page.get_by_role("row", name="<17")).to_contain_text("Was 8500.")
    tab.click("Exclude")
    dialog.get_by_label("Reason").fill("<b>Leak</b>")
    tab.click("Exclude")
    expect(page.get_by_role("row", name="<17")).to_contain_text("<b>Leak</b>")

    tab.click("Enter a whole sheet…")
    dialog.get_by_label("Lab sheet").select_option(sheet)
    tab.click("Enter its results")
    expect(page.get_by_text("2 added, 0 corrected, 1 unchanged")).to_be_visible()
    tab.click("Exclude a period…")
    for label, text in (("From", "2020-09-13T14:00"), ("To", "2020-09-13T15:00"), ("Reason", "Stop")):
        dialog.get_by_label(label, exact=True).fill(text)
    tab.click("Exclude")
    expect(page.get_by_role("button", name="Lift")).to_be_visible()
    assert len(listed(client, name, status="excluded")) == 2

    tab.click("Upkeep", "link")
    page.get_by_label("The lab's delay").fill("2d")
    page.get_by_label("Assays before scoring").fill("26")
    tab.click("Start a backtest")
    expect(page.get_by_text("On 3 assays")).to_be_visible()
    expect(page.get_by_role("img", name="The estimates beside the assays").locator(".point")).to_have_count(3)
    tab.click(name, "link")
    tab.click("Switch on")
    tab.click("Switch on")
    expect(page.get_by_text("On: each accepted assay")).to_be_visible()
    assert body_of(client.get(f"/models/{name}"))["settings"]["upkeep"] == "auto"
    assert tab.errors == []

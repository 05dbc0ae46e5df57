from playwright.sync_api import expect

from tests.service.live_plant import Plant
from tests.service.plant_data import body_of


def test_a_change_is_tried_a_move_advised_and_assays_planned(visit, service, client):
    plant = Plant(client)
    plant.send(range(len(plant.times) - 180, len(plant.times)))
    tab = visit(service)
    page = tab.open(f"/#/models/{plant.name}/advice")
    what_if, move, plan = (
        page.get_by_role("region", name=each) for each in ("What if", "under the limit", "Which assay next")
    )

    what_if.get_by_label("Tag").select_option(plant.tag("temp"))
    what_if.get_by_label("Held at").fill("925,5")
    tab.click("Estimate")
    expect(what_if.get_by_text("the assays put the change")).to_be_visible()
    expect(what_if.get_by_role("img", name="The estimate along").locator(".point")).to_have_count(2)

    move.get_by_label("Tag").select_option(plant.tag("temp"))
    for label, text in (("Lowest", "880"), ("Highest", "950"), ("Limit", "1")):
        move.get_by_label(label).fill(text)
    tab.click("Advise")
    expect(move.get_by_text("The lowest is")).to_be_visible()
    tab.click("Keep these levers")
    expect(page.get_by_text("are kept")).to_be_visible()
    assert list(body_of(client.get(f"/models/{plant.name}"))["settings"]["levers"]) == [plant.tag("temp")]
    expect(plan.get_by_text("an assay now is worth more")).to_be_visible()

    tab.open(f"/#/data/{plant.alignment['process']}")
    page.get_by_text("Plan the first assays").click()
    page.get_by_label("Length of sampling").fill("1h")
    tab.click("Plan")
    expect(page.get_by_role("row", name="never assayed")).to_have_count(10)
    assert tab.errors == []

from playwright.sync_api import expect

from tests.service.accounts.test_late_readings import START, steady
from tests.service.live_plant import iso
from tests.service.stack import HIGH, Stack


def test_an_alarm_is_acknowledged_and_a_log_accounted_for(visit, service, client, tmp_path):
    stack, tab = Stack(client), visit(service)
    page = tab.open(f"/#/models/{stack.name}/alarms")
    dialog = page.get_by_role("dialog")
    page.get_by_label("Warning level (ng/Nm3)").fill("35,5")
    page.get_by_label("Over the limit").uncheck()
    tab.click("Save the settings")
    expect(page.get_by_text("are in force")).to_be_visible()
    stack.send(HIGH)
    expect(page.get_by_text("Active now: over the warning level.")).to_be_visible()
    tab.click("Acknowledge")
    dialog.get_by_label("Note").fill("<b>Seen</b>")
    tab.click("Acknowledge")
    expect(page.get_by_role("row", name="over 35.5")).to_contain_text("<b>Seen</b>")

    tab.click("Accounts", "link")
    rows = [f"{iso(at)},{each['a']},{each['b']}" for at, each in steady(HIGH, START, 3).items()]
    (log := tmp_path / "log.csv").write_text("\n".join([f"time,{stack.tag('a')},{stack.tag('b')}", *rows]))
    tab.click("Send a log…")
    dialog.locator("input[type=file]").set_input_files(log)
    tab.click("Send")
    expect(page.get_by_role("row", name=iso(START)[:10])).to_contain_text("21.0")
    expect(
        page.get_by_role("img", name="The mean of each period").locator(".scatterlayer .point")
    ).to_have_count(1)
    assert len(tab.download("Download the estimates").read_text().splitlines()) == 1 + 36

    tab.click("New cartridge…")
    dialog.get_by_label("Start").fill(iso(START)[:10] + "T00:00")
    tab.click("Save")
    expect(page.get_by_text("Cartridge in the stack")).to_be_visible()
    tab.click("Live", "link")
    mean = client.get(f"/models/{stack.name}/cartridge").json()["mean"]
    expect(page.get_by_role("region", name="Cartridge")).to_contain_text(f"{mean:.1f} ng/Nm3")
    tab.confirm("Take out")
    expect(page.get_by_text("Cartridge in the stack")).to_be_hidden()

    stack.configure(levers={"a": {"low": 1, "high": 9, "direction": "raises"}})
    tab.click("Audit trail", "link")
    expect(page.get_by_text("Levers, a, low: from none to 1.")).to_be_visible()
    assert tab.errors == []

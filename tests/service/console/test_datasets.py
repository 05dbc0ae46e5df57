"""The pages for uploading, correcting and aligning."""

from playwright.sync_api import expect

from softassay.tables.options import ReadOptions
from tests.service.console.test_pages import file, heading
from tests.service.plant_data import body_of
from tests.service.tables.files import case

LAB = """Sample no,from,to,dxn,O2
7,2025-03-14 08:00,2025-03-14 10:00,0.031*,9
8,2025-04-14 08:00,2025-04-14 10:00,0.02,9
"""


def rows(client, page):
    return body_of(client.get(f"/datasets/{page.url.rsplit('/', 1)[1]}/rows"))["rows"]


def test_every_remedy_is_at_hand_and_a_correction_reads_all_files_again(visit, service, client):
    tab = visit(service)
    page = tab.open("/#/data")
    expect(page.locator("form [name]")).to_have_count(len(ReadOptions.model_fields))
    assert set(page.locator("form [name]").evaluate_all("all => all.map(each => each.name)")) == set(
        ReadOptions.model_fields
    )
    page.locator("input[type=file]").set_input_files(file("stack tests.csv", LAB))
    expect(page.get_by_role("alert")).to_contain_text("“Columns of numbers” as “dxn”")
    tab.click("Columns of numbers: dxn")
    tab.click("Read the file")
    heading(page, "stack tests.csv")

    tab.click("Add rows…")
    page.locator("input[type=file]").set_input_files(file("revised.csv", LAB.replace("0.02", "0.025")))
    tab.click("Add")
    expect(page.get_by_role("row", name="dxn 2 2025-04-14 08:00 0.02 0.025")).to_be_visible()

    page.reload()
    tab.click("Correct…")
    expect(page.get_by_label("Columns of numbers")).to_have_value("dxn")
    page.get_by_text("How to read it").click()
    page.get_by_label("Decimal mark").select_option("comma")
    tab.click("Read it again")
    expect(page.get_by_role("alert")).to_contain_text("have a decimal point")
    page.get_by_label("Decimal mark").select_option("")
    page.get_by_label("Time zone of the file").fill("+01:00")
    tab.click("Read it again")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [(row["from"][11:16], row["dxn"]) for row in rows(client, page)] == [
        ("07:00", 0.031),
        ("07:00", 0.025),
    ]

    tab.click("Rename…")
    page.get_by_label("Name", exact=True).fill("Line 1")
    tab.click("Rename")
    heading(page, "Line 1")
    with page.expect_download() as download:
        tab.click("Download as CSV")
    assert download.value.suggested_filename == "Line 1.csv"


def test_the_align_page_proposes_the_log_and_the_result_also_on_a_phone(visit, service, client):
    def sent(path, name, text):
        return body_of(client.post(path, files={"file": (name, text)}), 201)["id"]

    log = sent("/datasets", "log.csv", case("00-log"))
    lab = sent("/datasets", "lab.csv", LAB.replace("*", ""))
    longer = sent(f"/datasets/{log}/rows", "later.csv", "time,T\n2025-03-14 12:00,910\n")
    tab = visit(service, viewport={"width": 360, "height": 700})
    page = tab.open(f"/#/align?with={longer}")
    for label, value in [("Log", longer), ("Assays", lab), ("Result", "dxn")]:
        expect(page.get_by_label(label, exact=True)).to_have_value(value)

    page.get_by_label("Sampling period").select_option("end")
    page.get_by_label("Length of sampling").fill("1h")
    page.get_by_text("Delays and gaps").click()
    for delay in ("1h", "2h"):
        tab.click("Add a known delay")
        page.get_by_label("Delay", exact=True).last.fill(delay)
    tab.click("Align")
    expect(page.get_by_role("alert")).to_contain_text("“T” stands in two rows")
    page.get_by_role("button", name="Remove").last.click()
    page.get_by_label("The plant runs when").fill("T > 900")
    page.get_by_text("Several lines").click()
    tab.click("Add a derived tag")
    page.get_by_label("Name of the derived tag").fill("over")
    page.get_by_label("Formula").fill("T - 850")
    tab.click("Align")
    heading(page, "lab.csv aligned with log.csv")
    assert [(row["T"], row["over"]) for row in rows(client, page)] == [(908, 58)]
    expect(page.get_by_text("T > 900")).to_be_visible()

    page.get_by_text("1 assay left out").click()
    assert page.get_by_role("cell", name="It lies outside").bounding_box()["width"] > 220
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

from tests.service.plant_data import assay_csv, body_of, fit

JANUARY = "time;Kessel ž;dxn\n2025-01-10 10:00;900;<0,02\n".encode("cp1250")
FEBRUARY = JANUARY.replace(b"-01-", b"-02-").replace(b"900", b"901")


def sent(client, path, content=None, **options):
    files = content and {"file": ("export.csv", content)}
    return body_of(client.post(f"/datasets{path}", params=options, files=files), 201)


def cells(client, dataset):
    return [list(row.values()) for row in body_of(client.get(f"/datasets/{dataset['id']}/rows"))["rows"]]


def test_later_rows_are_read_like_the_first_and_a_correction_reads_all_again(client):
    first = sent(client, "", JANUARY, encoding="cp1250", censored="limit", timezone="UTC+2")
    both = sent(client, f"/{first['id']}/rows", FEBRUARY)
    assert cells(client, both) == [["2025-01-10T08:00:00Z", 900, 0.02], ["2025-02-10T08:00:00Z", 901, 0.02]]

    moved = sent(client, f"/{both['id']}/correct", timezone="Europe/Berlin")
    again = sent(client, f"/{moved['id']}/correct", reset="censored")
    assert cells(client, again) == [["2025-01-10T09:00:00Z", 900, 0.01], ["2025-02-10T09:00:00Z", 901, 0.01]]
    assert (again["columns"][1]["name"], again["ancestors"]) == ("Kessel ž", [first["id"]])
    assert [client.get(f"/datasets/{each['id']}").status_code for each in (both, moved)] == [404, 404]

    asked = {"process": again["id"], "assays": first["id"], "target": "dxn", "window": "1h"}
    assert "a copy of the other" in body_of(client.post("/datasets/align", json=asked), 422)["cause"]


def test_a_revised_result_replaces_the_earlier_and_is_listed(client):
    first = sent(client, "", JANUARY, encoding="cp1250")
    revised = sent(client, f"/{first['id']}/rows", JANUARY.replace(b"<0,02", b"0,03"))
    [change] = revised["changes"]
    assert (revised["rows"], change["column"], change["before"], change["after"]) == (1, "dxn", "<0.02", 0.03)


def test_a_refused_correction_loses_nothing_and_a_fitted_dataset_stays(client, name):
    old = sent(client, "", assay_csv(20), name="assays")
    assert client.post(f"/datasets/{old['id']}/correct?decimal=comma").status_code == 422
    fit(client, name, old["id"])
    assert sent(client, f"/{old['id']}/correct", category="O2")["name"] == "assays"
    assert body_of(client.get(f"/datasets/{old['id']}"))["name"] == "assays (before the correction)"


def test_a_renamed_dataset_downloads_under_its_name_with_units_that_are_read_again(client):
    dataset = sent(client, "", "time,T\n,°C\n2025-01-10 10:00,900\n")
    assert body_of(client.patch(f"/datasets/{dataset['id']}", json={"name": "Line 1"}))["name"] == "Line 1"
    download = client.get(f"/datasets/{dataset['id']}/csv?units=true")
    assert download.headers["content-disposition"].endswith("Line%201.csv")
    copy = sent(client, "", download.content)
    assert (copy["columns"], cells(client, copy)) == (dataset["columns"], cells(client, dataset))


def test_a_hole_in_a_log_is_named_and_breaks_the_plot(client):
    rows = (f"2025-01-{day} {hour:02}:00,{hour}\n" for day in (10, 14) for hour in range(24))
    log = sent(client, "", "time,T\n" + "".join(rows))
    assert "from 2025-01-10 23:00 to 2025-01-14 00:00" in log["notes"][-1]
    assert body_of(client.get(f"/datasets/{log['id']}/series?column=T"))["y"][23:26] == [23, None, 0]

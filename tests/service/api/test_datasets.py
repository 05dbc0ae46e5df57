import csv
import gzip
import io
import socket

import pytest

from tests.service.harness import wait_for
from tests.service.plant_data import assay_csv, body_of, fit, upload

LOG = "time;T;grade\n2025-03-01T08:00+08:00;905,5;a\n2025-03-01T08:01+08:00;Bad;b\n"
ROWS = [
    {"time": "2025-03-01T00:00:00Z", "T": 905.5, "grade": "a"},
    {"time": "2025-03-01T00:01:00Z", "T": None, "grade": "b"},
]


def rows_of(client, dataset, query=""):
    return body_of(client.get(f"/datasets/{dataset}/rows{query}"))["rows"]


@pytest.mark.parametrize(
    "how",
    [
        {"files": {"file": ("log.csv", LOG)}},
        {"content": LOG, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": gzip.compress(LOG.encode())},
    ],
    ids=["form", "curl's raw body", "gzip"],
)
def test_an_upload_is_stored_and_described(client, how):
    response = client.post("/datasets", **how)
    dataset = body_of(response, 201)
    time, number, _ = dataset["columns"]
    assert (time["min"], number["missing"], number["gaps"]) == ("2025-03-01T00:00:00Z", 1, {"Bad": 1})
    assert body_of(client.get(response.headers["Location"])) == dataset
    assert dataset in body_of(client.get("/datasets"))["items"]
    assert rows_of(client, dataset["id"]) == ROWS


def test_options_come_in_the_query_or_the_form_and_a_misspelt_one_is_refused(client):
    files = {"file": ("lab.csv", "time,line\n03/04/2025 08:00,1\n")}
    assert "date_order" in body_of(client.post("/datasets", files=files), 422)["detail"]
    form = {"timezone": "Asia/Shanghai", "category": "line", "sheet": ""}
    dataset = body_of(client.post("/datasets?date_order=dmy", files=files, data=form), 201)
    assert rows_of(client, dataset["id"]) == [{"time": "2025-04-03T00:00:00Z", "line": "1"}]
    assert "timzone" in body_of(client.post("/datasets?timzone=UTC", content=LOG), 422)["detail"]


@pytest.mark.parametrize(
    ("content_type", "body", "cause"),
    [
        ("multipart/form-data", "x", "no boundary"),
        ("multipart/form-data; boundary=b", "--b\r\n(no header)\r\n\r\n", "malformed"),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nT\n1\n',
            "cut short",
        ),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na.csv\r\n--b--',
            "file=@",
        ),
        ("text/csv", "", "empty"),
        (
            "application/x-www-form-urlencoded",
            "time,T,O22025-03-14,905,7.12025-03-15,906,7.2",
            "--data-binary",
        ),
    ],
)
def test_a_broken_request_names_its_cause(client, content_type, body, cause):
    response = client.post("/datasets", content=body, headers={"Content-Type": content_type})
    assert cause in body_of(response, 422)["detail"]


def test_several_files_make_one_log_with_pages_across_them(client):
    files = [
        ("file", (f"{month}.csv", f"time,x\n2025-0{month}-01,{month}\n2025-0{month}-02,0\n"))
        for month in (2, 1)
    ]
    dataset = body_of(client.post("/datasets", files=files), 201)["id"]
    assert [row["x"] for row in rows_of(client, dataset, "?offset=1&limit=2")] == [0, 2]
    assert rows_of(client, dataset, "?offset=4") == []
    assert len(client.get(f"/datasets/{dataset}/csv").text.splitlines()) == 5


def test_extending_gives_a_new_dataset_and_leaves_the_old_one(client):
    old = upload(client, LOG)
    new = body_of(client.post(f"/datasets/{old}/rows", content=LOG + "2025-03-01T00:02Z;1.000;7\n"), 201)
    assert rows_of(client, old) == ROWS
    assert "already holds" in body_of(client.post(f"/datasets/{old}/rows", content=LOG), 422)["detail"]
    assert client.delete(f"/datasets/{old}").status_code == 204
    assert client.get(f"/datasets/{old}").status_code == 404
    assert rows_of(client, new["id"]) == [*ROWS, {"time": "2025-03-01T00:02:00Z", "T": 1000, "grade": "7"}]
    assert (new["sources"], new["columns"][1]["mean"]) == ([old], 952.75)


def test_a_dataset_that_a_version_was_fitted_on_cannot_be_deleted(client, name):
    dataset = upload(client, assay_csv(20))
    fit(client, name, dataset)
    assert f"{name} v1" in body_of(client.delete(f"/datasets/{dataset}"), 409)["detail"]
    assert len(rows_of(client, dataset)) == 20


def test_a_download_keeps_text_as_text_and_uploads_to_the_same_rows(client):
    dataset = upload(client, "=cmd(),<b>,炉,time\n-1.5,@SUM(A1),+x,2025-03-01 00:00:00.25\n")
    download = client.get(f"/datasets/{dataset}/rows", headers={"Accept": "text/csv"}).content
    assert list(csv.reader(io.StringIO(download.decode("utf-8-sig")))) == [
        ["'=cmd()", "<b>", "炉", "time"],
        ["-1.5", "'@SUM(A1)", "'+x", "2025-03-01T00:00:00.250Z"],
    ]
    assert rows_of(client, upload(client, download)) == rows_of(client, dataset)


@pytest.mark.parametrize(("who", "mark"), [("Müller", "\ufeff"), ("Miller", "")])
def test_a_download_is_marked_as_utf8_when_a_cell_needs_it(client, who, mark):
    text = f"sample,by\n1011,{who}\n"
    assert client.get(f"/datasets/{upload(client, text)}/csv").content.decode() == mark + text


def test_a_series_keeps_its_peak(client):
    dataset = upload(client, "CO\n" + "10\n" * 700 + "900\n" + "10\n" * 299)
    series = body_of(client.get(f"/datasets/{dataset}/series?column=CO&points=10"))
    assert (701, 900) in zip(series["x"], series["y"], strict=True)
    assert len(series["x"]) <= 10 < series["total"]


def test_a_long_log_aligns_with_each_tag_held_across_the_rows_of_others(client):
    readings = [
        ("CO", "07:50", 10),
        ("O2", "09:00", 7),
        ("CO", "13:00", 100),
        ("CO", "13:06", 10),
        ("O2", "14:00", 7),
    ]
    log = "tag,time,value\n" + "".join(
        f"{tag},2025-03-14 {clock},{value}\n" for tag, clock, value in readings
    )
    assays = upload(client, "time,dxn\n2025-03-14 14:00,<0.002\n2026-01-01 00:00,1\n")
    asked = {
        "process": upload(client, log),
        "assays": assays,
        "target": "dxn",
        "window": "6h",
        "max_hold": "8h",
    }
    aligned = body_of(client.post("/datasets/align", json=asked), 201)
    (row,) = rows_of(client, aligned["id"])
    assert (row["CO"], row["dxn"]) == (pytest.approx(11.5), 0.001)
    assert (aligned["window"]["length"], aligned["skipped"][0]["row"]) == ("6h", 2)


def test_a_broken_off_or_killed_upload_leaves_nothing(start_service, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    def half_sent(service):
        connection = socket.create_connection(("127.0.0.1", service.port))
        connection.sendall(
            b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nT\n1\n2\n"
        )
        wait_for(leftovers)
        return connection

    def leftovers():
        return list(scratch.glob("softassay-scratch-*"))

    service = start_service("--no-fit-worker")
    half_sent(service).close()
    wait_for(lambda: not leftovers())
    with half_sent(service):
        service.kill()
    assert leftovers()
    service = start_service("--no-fit-worker")
    wait_for(lambda: not leftovers())
    assert body_of(service.client.get("/datasets"))["total"] == 0

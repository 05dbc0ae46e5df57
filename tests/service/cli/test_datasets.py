from pathlib import Path

from tests.service.tables.files import CASES


def test_a_report_is_uploaded_corrected_extended_aligned_and_downloaded(run):
    report = CASES / "36-congeners-in-columns.csv"
    assert "--read teq=who-2005" in run("datasets", "upload", report).err
    first = run("datasets", "upload", report, "--teq", "who-2005", "--name", "Stack tests").out.strip()
    lab = run("datasets", "correct", first, "--read", "teq=i-teq").out.strip()
    assert "softassay datasets list" in run("datasets", "show", first).err

    Path("revised.csv").write_bytes(report.read_bytes().replace(b"TCDD;0,010", b"TCDD;0,020"))
    revised = run("datasets", "add", lab, "revised.csv")
    assert "Row 1, teq: 0.02882 became 0.03882." in revised.err

    log = run("datasets", "upload", CASES / "00-log.csv").out.strip()
    align = (
        "datasets",
        "align",
        log,
        revised.out.strip(),
        "--target",
        "teq",
        "--start",
        "Start",
        "--window",
        "2h",
    )
    assert "twice" in run(*align, "--delay", "T=1m", "--delay", "T=2m").err
    aligned = run(*align, "--derived", "hot=T >= 909").out.strip()
    run("datasets", "rename", aligned, "March")
    assert f"{aligned}  1" in run("datasets", "list").out
    run("datasets", "download", aligned)
    _, units, row = Path("March.csv").read_text().splitlines()
    assert (units.split(",")[-1], *row.split(",")[2:4], row.split(",")[-1]) == (
        "ng/Nm3",
        "908.5",
        "0.5",
        "0.03882",
    )
    assert run("datasets", "delete", aligned).code == 0
    assert run("datasets", "show", aligned).code == 1

from pathlib import Path

from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, upload

GIVEN = [f"--input={tag}={value}" for tag, value in INPUTS.items()]


def test_a_change_is_tried_and_levers_are_kept(run, client, name):
    fit(client, name, limit=8)
    assert "This lowers the estimate by 0.9" in run("what-if", name, "CO=10.5", *GIVEN).out
    assert "`--lever`" in run("advise", name, *GIVEN).err
    assert run("advise", name, "--lever", "CO=5").code == 2
    advised = run("advise", name, "--lever", "CO=5:35:raises", "--keep", *GIVEN)
    assert advised.out.startswith("Lower CO from 20.00 to 1")
    assert run("advise", name, "--json", *GIVEN).json["outcome"]["upper"] <= 8


def test_assays_are_planned_for_a_model_and_from_a_file_that_is_not_kept(run, client, model):
    Path("rows.csv").write_text("\n".join(row.rpartition(",")[0] for row in assay_csv(40, 1).splitlines()))
    stored = body_of(client.get("/datasets"))["total"]
    assert run("first-assays", "rows.csv", "--count", 3).out.count("of the rows, never assayed") == 3
    assert body_of(client.get("/datasets"))["total"] == stored
    rows = upload(client, Path("rows.csv").read_text())
    assert len(run("next-assays", model, "--dataset", rows, "--json").json["items"]) == 5

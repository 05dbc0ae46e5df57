from pathlib import Path

from tests.service.api.test_lines import table


def test_lines_are_fitted_listed_added_and_mapped(run, client, name):
    Path("assays.csv").write_text(table(["a", "b"]), encoding="utf-8")
    fitted = run(
        "fit", "assays.csv", "--target", "dxn", "--name", name, "--line", "line", "--preset", "paper"
    )
    assert "Its constant guess" in fitted.out
    assert "limit of 30" in run("line", name, "3", "--limit", 30).out
    assert all(f"{name}:{line} " in run("models").out for line in "123")

    mapped = run(
        "tags", name, "--map", "a=AI 204", "--line", 3, "--from", "2025-06-01", "--scale", 100, "--json"
    )
    [row] = mapped.json["settings"]["tag_map"]
    assert row == {
        "input": "a",
        "tag": "AI 204",
        "line": "3",
        "start": "2025-06-01T00:00:00Z",
        "scale": 100,
        "offset": 0,
    }
    assert "AI 204" in run("tags", name).out
    assert "no column 'c'" in run("tags", name, "--map", "c=d").err
    assert "its own name" in run("tags", name, "--remove", 1).out
    estimates = run("predict", "assays.csv", "--model", name, "--json").json["predictions"]
    assert [each["line"] for each in estimates[:2]] == ["1", "2"]

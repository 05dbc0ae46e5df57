import sys
import zipfile
from pathlib import Path

import pytest

from softassay.cli.saving import saved
from softassay.errors import ConflictError
from tests.service.plant_data import assay_csv, body_of


def test_an_exported_version_predicts_identically_after_import(run, model, name):
    assert run("export", model, "--json").json["file"] == f"{model}-v1.softassay"
    Path(f"{model}-v1.softassay").rename(f"{name}-v1 (2).softassay")
    said = run("import", f"{name}-v1 (2).softassay").out
    assert said.startswith(f"Imported as {name} version 1. It is in service. It reads 'CO',")
    Path("rows.csv").write_text(assay_csv(200, seed=5) + "\n,8,20,A,1\n915,,20,C,1\n2000,8,20,A,1")
    here, there = (run("predict", "rows.csv", "--model", each) for each in (model, name))
    assert here.out.count("\n") == 204
    assert here == there


def test_a_damaged_or_foreign_file_is_refused_and_adds_nothing(run, client, model, name):
    run("export", model, "-o", "whole")
    whole = Path("whole").read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    with zipfile.ZipFile("foreign", "w") as archive:
        archive.writestr("sheet1.xml", "<a/>")
    for content in (whole[:-100], flipped, b"", assay_csv().encode(), Path("foreign").read_bytes()):
        Path("file").write_bytes(content)
        assert run("import", "file", "--name", name) == (
            1,
            "",
            "Error: The file is damaged, or was not made by `softassay export`.\n",
        )
    assert client.get(f"/models/{name}").status_code == 404


@pytest.mark.parametrize("named", [(), ("-o", "command-line-v1.softassay")])
def test_a_file_is_replaced_only_with_force(run, model, named):
    path = Path(f"{model}-v1.softassay")
    path.write_text("mine")
    ran = run("export", model, *named)
    assert (ran.code, path.read_text()) == (1, "mine")
    assert "--force" in ran.err
    assert run("export", model, *named, "--force").code == 0
    assert zipfile.is_zipfile(path)
    assert list(Path().iterdir()) == [path]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(ConflictError, match="exists"), saved(path, force=False):
        path.write_text("another's")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "another's")


def test_a_backup_goes_into_a_folder_and_only_its_owner_can_read_it(run, client):
    Path("backups").mkdir()
    path = Path(run("backup", "backups", "--json").json["file"])
    assert path.parent.name == "backups"
    assert path.read_bytes().startswith((b"SQLite format 3", b"PGDMP"))
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0
    assert body_of(client.get("/audit"))["items"][0]["action"] == "backup_taken"
    assert "no folder" in run("backup", Path("absent", "b.db")).err

import subprocess
import sys

from tests.service.plant_data import fit

SERVE_ONE = """
import sys
from pathlib import Path
from softassay.server import run
from softassay.training.derive import artifact
import zipfile
artifact.loads(zipfile.ZipFile(Path(sys.argv[1])).read("model.npz")).runtime()
print(sorted({"polars", "scipy", "sklearn", "pandas", "asyncua", "pymodbus"} & sys.modules.keys()))
"""


def test_the_api_process_serves_a_model_without_the_heavy_libraries(client, name, tmp_path):
    fit(client, name, options={})
    path = tmp_path / "version.softassay"
    path.write_bytes(client.get(f"/models/{name}/versions/1/export").content)
    result = subprocess.run(
        [sys.executable, "-c", SERVE_ONE, path], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "[]"

import subprocess
import sys
from pathlib import Path

SERVE_ONE = """
import sys
from pathlib import Path
from softassay.server import run
from softassay.training.derive import artifact
import zipfile
artifact.loads(zipfile.ZipFile(Path(sys.argv[1])).read("model.npz")).runtime()
print(sorted({"scipy", "sklearn", "pandas", "asyncua", "pymodbus"} & sys.modules.keys()))
"""


def test_a_command_starts_without_the_services_libraries():
    code = "import sys, softassay.cli; print(sorted({'pydantic', 'numpy', 'polars'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_api_process_serves_a_model_without_the_heavy_libraries():
    path = Path(__file__).parent / "formats/1/model.softassay"
    result = subprocess.run(
        [sys.executable, "-c", SERVE_ONE, path], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "[]"

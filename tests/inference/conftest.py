import zipfile
from pathlib import Path

import pytest

ARCHIVES = Path(__file__).parent.parent / "data" / "paddle_programs"


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """A folder with the models that Paddle exported, in `json` and in `pdmodel`."""
    folder = tmp_path_factory.mktemp("exports")
    for kind in ("json", "pdmodel"):
        with zipfile.ZipFile(ARCHIVES / f"{kind}.zip") as archive:
            archive.extractall(folder / kind)
    return folder

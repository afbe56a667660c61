import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.support.processes import CHECKOUT


@pytest.mark.services
def test_a_built_package_holds_every_file_of_the_source(tmp_path):
    command = [sys.executable, "setup.py", "--quiet", "bdist_egg", "--dist-dir", tmp_path]
    subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True)
    source = {
        path.relative_to(CHECKOUT).as_posix()
        for path in CHECKOUT.glob("steamstore/**/[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    [egg] = tmp_path.glob("*.egg")
    with ZipFile(egg) as archive:
        assert "steamstore/sandbox/catalogue.toml" in source
        assert source - set(archive.namelist()) == set()

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import CHECKOUT


@pytest.mark.services
@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_systemd_accepts_the_unit(tmp_path):
    unit = (CHECKOUT / "systemd/steamstore.service").read_text()
    assert "ExecStart=/opt/steamstore/bin/steamstore up\n" in unit
    # systemd checks that the program exists.
    (tmp_path / "steamstore.service").write_text(
        unit.replace("/opt/steamstore/bin", str(Path(sys.executable).parent))
    )
    command = ["systemd-analyze", "verify", tmp_path / "steamstore.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")

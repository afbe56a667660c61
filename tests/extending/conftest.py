"""A user's project: the files that docs/extending.md shows, and the tests' own additions."""

import os
import re
from pathlib import Path

import pytest

from tests.support.processes import CHECKOUT

BLOCKS = re.findall(r"```python\n# (\w+\.py)\n(.*?)```", (CHECKOUT / "docs/extending.md").read_text(), re.S)


@pytest.fixture
def site(open_site, request):
    return open_site(**getattr(request, "param", {"apps": 5, "plain": True}))


@pytest.fixture
def scrapy(site, steamstore, tmp_path):
    """Runs a real `scrapy` in that project, and expects success unless told otherwise."""
    for name, code in BLOCKS:
        (tmp_path / name).write_text(code)
    folders = (os.environ["PYTHONPATH"], tmp_path, Path(__file__).parent, CHECKOUT)
    environ = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "SCRAPY_SETTINGS_MODULE": "my_settings"}

    def run(*arguments, check=True, **settings):
        result = steamstore.scrapy(
            *arguments, cwd=tmp_path, environ=environ, check=check, **site.env | settings
        )
        assert check or "Traceback" not in result.stderr, result.stderr
        return result

    return run

"""For scrapyd-deploy, whose own setup.py leaves the package data out. The rest is in pyproject.toml."""

import sys
from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as scratch:
    tidy = {"build": {"build_base": f"{scratch}/build"}, "egg_info": {"egg_base": scratch}}
    setup(options=tidy if "bdist_egg" in sys.argv else {})

import re

from tests.support.processes import CHECKOUT


def test_every_listed_name_imports_without_a_warning():
    page = (CHECKOUT / "docs/extending.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(steamstore[\w.]*)` \| (.+?) \|", page, re.MULTILINE)
    assert len(rows) > 10
    for module, names in rows:
        exec(f"from {module} import {names.replace('`', '')}", {})

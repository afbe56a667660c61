"""Each kind of line in the table, on modules made for the purpose, and the real table's hardest uses."""

import re
import sys
from importlib import import_module
from unittest import mock
from zipfile import ZipFile

import pytest
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

import steamstore as package
from steamstore.compat import MovedWarning, finder
from tests.support.processes import CHECKOUT

TABLE = """
steamstore.t_gone ->
steamstore.t_gone.old -> steamstore.t_new
steamstore.t_gone.old:Old -> steamstore.t_new:New
steamstore.t_split:LIMIT -> steamstore.t_new:LIMIT
steamstore.t_stays:LIMIT -> steamstore.t_new:LIMIT
steamstore.t_new:New.length -> size
steamstore.t_new:New.doubled -> steamstore.t_stays:doubled
steamstore.t_new:New.__init__(length) -> size
steamstore.t_new:New.of(length) -> size
"""
NEW = """
LIMIT = 1
def limit(): return LIMIT
class New:
    def __init__(self, size): self.size = size
    @classmethod
    def of(cls, size): return cls(size)
"""
EGG_SETTINGS = """
from steamstore.services.keeper import main
FOUND_IN = main.__code__.co_filename
"""


@pytest.fixture
def _made_up_moves(tmp_path, monkeypatch):
    (tmp_path / "t_new.py").write_text(NEW)
    (tmp_path / "t_stays.py").write_text("def doubled(self): return 2 * self.size")
    (tmp_path / "t_gone" / "__pycache__").mkdir(parents=True)
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    monkeypatch.setattr(finder, "table", lambda: finder.read_table(TABLE))
    yield
    for name in [name for name in sys.modules if name.startswith("steamstore.t_")]:
        del sys.modules[name]
        vars(package).pop(name.split(".")[1], None)


@pytest.mark.usefixtures("_made_up_moves")
class TestEachKindOfLine:
    @pytest.mark.parametrize(
        ("statement", "value", "advice"),
        [
            ("import steamstore.t_gone.old; x = steamstore.t_gone.old.limit()", 1, "use steamstore.t_new$"),
            ("from steamstore.t_gone import old; x = old.Old(2).size", 2, "use steamstore.t_new.New$"),
            ("from steamstore.t_gone.old import *; x = Old(limit()).size", 1, "use steamstore.t_new.New$"),
            ("from steamstore.t_split import LIMIT as x", 1, "use steamstore.t_new.LIMIT$"),
            ("from steamstore.t_stays import LIMIT as x", 1, "use steamstore.t_new.LIMIT$"),
            ("x = New(length=3).size", 3, "argument length of New.__init__ is deprecated; use size"),
            ("x = New.of(length=3).size", 3, "use size"),
            ("n = New(3); n.length += 1; x = n.size", 4, "New.length is deprecated; use size"),
            ("x = New(3).doubled()", 6, "New.doubled is deprecated"),
        ],
    )
    def test_it_works_and_warns_at_the_user_s_line(self, statement, value, advice):
        names = {"New": import_module("steamstore.t_new").New}
        with pytest.warns(MovedWarning) as caught:
            exec(compile(statement, "program.py", "exec"), names)
        assert names["x"] == value
        assert {warning.filename for warning in caught} == {"program.py"}
        assert any(re.search(advice, str(warning.message)) for warning in caught)

    @pytest.mark.filterwarnings("ignore::steamstore.compat.MovedWarning")
    @pytest.mark.parametrize("module", ["t_gone.old", "t_split", "t_stays"])
    def test_a_patch_of_an_old_name_reaches_the_code_and_is_undone(self, module, monkeypatch):
        new = import_module("steamstore.t_new")
        with mock.patch(f"steamstore.{module}.LIMIT", 2):
            assert new.limit() == 2
        with monkeypatch.context() as patch:
            patch.setattr(f"steamstore.{module}.LIMIT", 3)
            assert new.limit() == 3
        assert new.limit() == 1
        assert not hasattr(sys.modules[f"steamstore.{module}"], "UNKNOWN")

    def test_an_unknown_module_is_still_unknown(self):
        with pytest.raises(ModuleNotFoundError):
            import_module("steamstore.t_unknown")


def test_an_old_path_in_the_settings_names_the_same_component():
    old = "steamstore.middlewares.reach.ReachMiddleware"
    settings = Settings()
    settings.setmodule("steamstore.settings")
    settings["DOWNLOADER_MIDDLEWARES"][old] = None
    with pytest.warns(MovedWarning):
        enabled = settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
    with pytest.warns(MovedWarning):
        assert load_object(old) not in map(load_object, enabled)


@pytest.mark.parametrize("version", ["released", "today's"])
def test_the_old_scrapyd_runner_runs_an_egg_of_either_version(version, released, steamstore, tmp_path):
    source = released if version == "released" else CHECKOUT
    egg = tmp_path / "eggs" / "steamstore" / "1.egg"
    egg.parent.mkdir(parents=True)
    with ZipFile(egg, "w") as archive:
        for path in source.glob("steamstore/**/*"):
            if "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(source))
        archive.writestr("EGG-INFO/PKG-INFO", "Metadata-Version: 1.0\nName: project\nVersion: 1")
        archive.writestr("EGG-INFO/entry_points.txt", "[scrapy]\nsettings = egg_settings")
        archive.writestr("egg_settings.py", EGG_SETTINGS)
    (tmp_path / "scrapyd.conf").write_text("[scrapyd]\neggs_dir = eggs")
    arguments = ("steamstore.operations.scrapyd_runner", "settings", "--get", "FOUND_IN")
    ran = steamstore.module(*arguments, environ={"SCRAPY_PROJECT": "steamstore"}, check=True)
    assert ".egg/steamstore/" in ran.stdout

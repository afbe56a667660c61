import pytest

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.worker.priority import Classes


@pytest.fixture
def load(tmp_path):
    def load_one(content, **settings):
        path = tmp_path / "classes.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Classes.load(Config.load({"STEAMSTORE_CLASSES_FILE": path, **settings}))

    return load_one


def test_what_a_class_leaves_out_comes_from_the_settings(load):
    normal = load("", STEAMSTORE_LEASE_SECONDS=7, STEAMSTORE_MAX_ATTEMPTS=2).named("normal")
    assert (normal.delay, normal.max_fetches, normal.unlock_after, normal.hours.ranges) == (0, 2, 7, ())


def test_a_file_changes_built_in_classes_and_adds_its_own(load):
    classes = load(
        '\ufeff[night]\r\ndelay = "2m"\r\n[Mine]\r\nMax-Imports = "5"\r\nhours = "1-2, 23:30-0:30"\r\n'
    )
    assert (classes["night"].delay, str(classes["night"].hours)) == (120, "22:00-06:00")
    assert classes.named("MINE").describe() == {
        "name": "mine",
        "label": "Mine",
        "delay": 0,
        "max_fetches": 3,
        "max_imports": 5,
        "unlock_after": 60,
        "hours": "01:00-02:00, 23:30-00:30",
    }
    assert "gentle" in classes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[a]\ndelay = -1", r"\[a\] delay: must be from 0 to 86400"),
        ("[a]\ndelay = nan", "delay: must be"),
        ("[a]\nunlock_after = 0", "unlock_after: must be from 0.5"),
        ("[a]\nmax_fetches = 0", "max_fetches: must be a whole number"),
        ("[a]\nmax_imports = true", "max_imports: must be a whole number"),
        ("[a]\nhours = [9, 17]", "hours: '9' is not a range"),
        ("[a]\nlabel = 3", "label: must be text"),
        ("[a]\ndealy = 1", "no setting 'dealy', only label, delay"),
        ("delay = 1", "must stand under the name of a class"),
        ('["a b"]', "a name is"),
        ("[a]\ndelay = 1,5", "line 2"),
        ("[a]".encode("utf-16"), "UTF-8"),
        pytest.param("#" * 300_000, "larger than 256 KB", id="large"),
        pytest.param("a = " + "[" * 9000, "STEAMSTORE_CLASSES_FILE", id="deep"),
    ],
)
def test_a_fault_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"missing\.toml: No such file"):
        Classes.load(Config.load({"STEAMSTORE_CLASSES_FILE": "missing.toml"}))

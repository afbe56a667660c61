import pytest

from steamstore.config import Config
from steamstore.jobs import Jobs
from tests.jobs.support import Bench, OtherSite


@pytest.fixture
def bench(database, redis_url, tmp_path):
    opened = Bench(database, redis_url, tmp_path)
    yield opened
    opened.server.close()


@pytest.fixture
def other():
    with OtherSite() as site:
        yield site


@pytest.fixture
def service(site, other, tmp_path):
    """The jobs of `site`, which may also visit `other`. Workers read `service.classes_file` at the start."""
    classes_file = tmp_path / "classes.toml"
    classes_file.write_text("[slow]\ndelay = 0.25\n[quick]\ndelay = 0.001")
    site.env |= {"JOB_HOSTS": other.host, "CLASSES_FILE": classes_file}
    jobs = Jobs(Config.load({f"STEAMSTORE_{name}": value for name, value in site.env.items()}), site.database)
    jobs.classes_file = classes_file
    return jobs

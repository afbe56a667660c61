import logging
import shutil
import threading
from base64 import b64encode
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from steamstore.archive import reader as zips
from steamstore.archive.feed.download import Index
from steamstore.archive.feed.lists import Feed, Member
from steamstore.archive.folders import Folders
from steamstore.errors import InputError
from steamstore.frontier.connection import Server
from tests.support.crawl_fixtures import sqlite_only
from tests.support.network import reserve_port
from tests.support.processes import Process
from tests.support.waiting import wait_until

FIRST, SECOND, THIRD = (f"{1_700_000_000_000 + each}.zip" for each in range(3))


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization"), monotonic()))
        if answer := self.server.answers.get(self.path):
            answer(self)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "served" / "feed").mkdir(parents=True)
    return path


@pytest.fixture
def python_index(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder.parent)) as server:
        server.requests, server.answers = [], {}
        server.url = f"http://127.0.0.1:{server.server_port}/feed/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def nginx_index(folder, tmp_path):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    port = reserve_port()
    temporary = (
        f"{name}_temp_path {tmp_path};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; error_log stderr; pid {tmp_path}/nginx.pid; events {{}}"
        f"http {{ access_log off; {' '.join(temporary)}"
        f"server {{ listen 127.0.0.1:{port}; root {folder.parent}; autoindex on; }} }}"
    )
    server = Process([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], tmp_path / "nginx.log")
    server.url = f"http://127.0.0.1:{port}/feed/"
    try:
        wait_until((tmp_path / "nginx.pid").exists)
        yield server
    finally:
        server.end()


def make_zip(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("kind", ["python", pytest.param("nginx", marks=pytest.mark.services)])
def test_two_workers_one_killed_push_25000_members_exactly_once(
    kind, request, folder, steamstore, server, redis_url, tmp_path
):
    members = [
        f"<?xml version='1.0'?>\r\n<n id='{each}'>é\0</n>".encode() + b"\xff" for each in range(25_000)
    ]
    for start in range(0, 25_000, 2500):
        part = {f"{each}.xml": members[each] for each in range(start, start + 2500)}
        make_zip(folder / f"{1_700_000_000_000 + start}.zip", part)
    url = request.getfixturevalue(f"{kind}_index").url
    steamstore.env = {"REDIS_URL": redis_url, "RATE": 0, "LEASE_SECONDS": 1}
    command = ("crawl", "feed", "-a", f"index={url}", "-a", "list=xml")
    victim = steamstore.start_scrapy(*command)
    wait_until(lambda: server.llen("xml"), interval=0.001)
    victim.end()
    assert server.llen("xml") < 25_000
    workers = [steamstore.start_scrapy(*command), steamstore.start_scrapy(*command)]
    assert [worker.wait(120) for worker in workers] == [0, 0], workers[0].output() + workers[1].output()
    pushed = server.lrange("xml", 0, -1)
    assert sorted(pushed) == sorted(members)
    places = {member: place for place, member in enumerate(pushed)}
    assert all(
        places[members[each]] < places[members[each + 1]] for each in range(24_999) if each % 2500 < 2499
    )
    assert steamstore.scrapy(*command, check=True).stdout == ""
    assert server.llen("xml") == 25_000
    # The kill may have come between a zip's last push and its move.
    assert len(list(Folders(tmp_path).processed.glob("*/*.zip"))) in (9, 10)
    assert list(Folders(tmp_path).incoming.glob("*.part")) == []
    assert {server.ttl(key) for key in server.keys("steamstore:list:*")} == {-1}


@pytest.fixture
def feed(site, python_index):
    def run(**options):
        spider = site.crawl("feed", **{"index": python_index.url, "list": "xml"} | options)
        return spider.error if options.get("fails") else site.redis.lrange(options.get("list", "xml"), 0, -1)

    return run


def paths(index):
    return [path for path, _, _ in index.requests]


@sqlite_only
class TestFeed:
    def test_only_identical_members_are_left_out(self, feed, folder, python_index, tmp_path):
        make_zip(folder / "999.zip", {"a": b"1", "folder/": b"", "../../escape": b"1", "empty": b""})
        make_zip(folder / FIRST, {"a": b"2", "../../escape": b"1"})
        make_zip(folder / "backup.zip", {"b": b"3"})
        assert feed() == [b"1", b"1", b"", b"2"]
        assert not list(tmp_path.rglob("escape"))
        assert {path.name for path in Folders(tmp_path).processed.glob("*/*")} == {"999.zip", FIRST}
        python_index.requests.clear()
        assert len(feed(index=python_index.url.rstrip("/"), TODAY="2027-01-01")) == 4
        assert paths(python_index) == ["/robots.txt", "/feed", "/feed/"]
        assert len(feed(list="other")) == 4
        (folder / "more").mkdir()
        make_zip(folder / "more" / FIRST, {"a": b"2", "c": b"4"})
        assert feed(index=f"{python_index.url}more/")[4:] == [b"4"]

    def test_a_rotated_zip_is_skipped_and_a_corrupt_one_tried_next_time(self, feed, folder, python_index):
        for name in (FIRST, SECOND, THIRD):
            make_zip(folder / name, {"a": name.encode(), "b": name.encode() * 2})
        python_index.answers[f"/feed/{FIRST}"] = lambda handler: handler.send_error(404)
        whole = (folder / SECOND).read_bytes()
        (folder / SECOND).write_bytes(whole[:-30])
        error = feed(fails=True)
        assert f"1 of the zips at {python_index.url[:-1]} failed" in str(error)
        assert f"{SECOND}: it is corrupt" in str(error)
        (folder / SECOND).write_bytes(whole[:35] + b"??" + whole[37:])
        assert "member 'a'" in str(feed(fails=True))
        (folder / SECOND).write_bytes(whole)
        assert feed() == [each.encode() for each in (THIRD, THIRD * 2, SECOND * 2, SECOND)]

    def test_a_download_that_is_cut_short_or_stalls_is_tried_next_time(self, feed, folder, python_index):
        make_zip(folder / FIRST, {"a": b"1"})

        def cut(handler, stall):
            handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\nPK")
            if stall:
                handler.rfile.read(1)

        for stall, words in ((False, "payload"), (True, "silent for 0.5 s")):
            python_index.answers[f"/feed/{FIRST}"] = partial(cut, stall=stall)
            assert words in str(feed(fails=True, settings={"DOWNLOAD_TIMEOUT": 0.5 if stall else 30}))
        python_index.answers.clear()
        assert feed() == [b"1"]

    @pytest.mark.parametrize("limit", ["MAX_ZIP_BYTES", "MAX_EXPANDED_BYTES", "MAX_MEMBERS"])
    def test_a_zip_past_a_limit_pushes_nothing(self, feed, site, folder, monkeypatch, limit):
        make_zip(folder / FIRST, {"a": b"1", "b": b"2"})
        monkeypatch.setattr(zips, limit, 1)
        assert "the limit of" in str(feed(fails=True))
        assert not site.redis.exists("xml")

    def test_a_zip_may_be_larger_than_a_page(self, feed, folder):
        with ZipFile(folder / FIRST, "w") as archive:
            archive.writestr("large", content := bytes(range(256)) * 50_000)
        assert feed() == [content]

    def test_the_login_is_sent_but_never_logged(self, feed, folder, python_index, caplog):
        caplog.set_level(logging.DEBUG)
        make_zip(folder / FIRST, {"a": b"1"})
        (folder / SECOND).write_text("corrupt")
        error = feed(index=python_index.url.replace("//", "//ann:s3cret%40@"), fails=True)
        login = b64encode(b"ann:s3cret@").decode()
        assert {header for _, header, _ in python_index.requests} == {f"Basic {login}"}
        assert FIRST in caplog.text
        assert not any(secret in f"{caplog.text} {error}" for secret in ("s3cret", login))

    def test_links_and_redirects_to_other_hosts_are_not_followed(self, feed, site, folder, python_index):
        def redirect(handler):
            handler.wfile.write(f"HTTP/1.0 302 Found\r\nLocation: {site.sandbox.url}/1.zip\r\n\r\n".encode())

        links = (f"{site.sandbox.url}/{FIRST}", SECOND, f"{python_index.url}{THIRD}", "http://[", "")
        (folder / "index.html").write_text("".join(f'<a href="{link}">zip</a>' for link in links))
        make_zip(folder / THIRD, {"a": b"1"})
        python_index.answers[f"/feed/{SECOND}"] = redirect
        assert f"{SECOND}: redirected away" in str(feed(fails=True))
        assert (site.redis.llen("xml"), site.sandbox.requests) == (1, [])

    def test_robots_and_the_budget_are_obeyed(self, feed, folder, python_index):
        for name in (FIRST, SECOND, THIRD):
            make_zip(folder / name, {name: b"1"})
        (folder.parent / "robots.txt").write_text(f"User-agent: *\nDisallow: /feed/{SECOND}")
        assert "forbidden by robots.txt" in str(feed(fails=True, RATE=5))
        assert paths(python_index) == ["/robots.txt", "/feed/", f"/feed/{FIRST}", f"/feed/{THIRD}"]
        times = [when for _, _, when in python_index.requests]
        assert times[-1] - times[0] > 0.35

    def test_a_leased_zip_is_left_to_its_worker(self, feed, site, folder, python_index):
        for name in (FIRST, SECOND):
            make_zip(folder / name, {name: b"ours"})
        other = Feed(site.redis, "xml", str(Index.at(python_index.url)), worker="other", lease_seconds=60)
        assert other.claim([FIRST]).name == FIRST

        def finish():
            wait_until(lambda: site.redis.llen("xml"))
            other.push([Member(FIRST, b"theirs")], finishes=FIRST)

        threading.Thread(target=finish).start()
        assert feed() == [b"ours", b"theirs"]
        assert f"/feed/{FIRST}" not in paths(python_index)

    def test_a_push_goes_on_after_an_outage_of_redis(self, feed, folder, own_redis, monkeypatch):
        make_zip(folder / FIRST, {str(each): b"%d" % each for each in range(1200)})
        push, calls = Feed.push, []

        def interrupted(self, members, **options):
            calls.append(members)
            if len(calls) == 2:
                own_redis.stop()
                threading.Timer(0.2, own_redis.start).start()
            return push(self, members, **options)

        monkeypatch.setattr(Feed, "push", interrupted)
        feed(REDIS_URL=own_redis.url)
        with closing(Server.at(own_redis.url)) as server:
            assert server.lrange("xml", 0, -1) == [b"%d" % each for each in range(1200)]

    def test_what_cannot_work_is_said_in_one_line(self, feed, site, folder, python_index, closed_url):
        assert "connection refused" in str(feed(index=f"{closed_url}/feed/", fails=True))
        assert str(feed(index=f"{python_index.url}typo/", fails=True)).endswith("/feed/typo: HTTP 404")
        make_zip(folder / FIRST, {"a": b"1"})
        site.redis.set("xml", "text")
        assert "something other than a list" in str(feed(fails=True))
        for arguments in ({"index": "ann:s3cret@host/"}, {"index": None}, {"list": " "}):
            with pytest.raises(InputError, match=r"^(index|list) must") as refusal:
                feed(**arguments)
            assert "s3cret" not in str(refusal.value)

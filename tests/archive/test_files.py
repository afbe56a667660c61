import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from hashlib import md5
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from steamstore.archive import reader, writer
from steamstore.archive import reader as zips
from steamstore.archive.folders import Folders, milliseconds, zips_in
from steamstore.archive.pruning import prune
from steamstore.archive.reader import pages_in_order
from steamstore.archive.warc import decode, encode
from steamstore.archive.writer import ZipWriter, recover
from steamstore.clock import Clock
from steamstore.errors import ArchiveError
from steamstore.steam.response import Purpose
from tests.archive.keeping import START, archived, page
from tests.support.findings import app

CLOCK = Clock.starting(START + timedelta(hours=1))


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path)


def write(folders, *seconds):
    with closing(ZipWriter(folders, CLOCK)) as zip_writer:
        for each in seconds:
            zip_writer.add(encode(page(each)))


def seconds_of(pages):
    return [(each.fetched_at - START).seconds for each in pages]


@given(body=st.binary(), status=st.sampled_from([200, 302, 404, 599]), was_read=st.booleans())
def test_a_record_gives_back_its_page(body, status, was_read):
    kept = page(
        body=body, status=status, purpose=Purpose.SCAN, asked=[app(620)], was_read=was_read, guard_share=0.0
    )
    assert replace(decode(encode(kept)), headers=[]) == kept


def test_any_warc_reader_gets_the_page_without_its_cookies():
    headers = [("Set-Cookie", "session=secret"), ("Content-Encoding", "gzip"), ("Location", "/\r\nX: y")]
    content = encode(page(status=302, headers=headers, body=b"plain"))
    record = next(iter(ArchiveIterator(BytesIO(content), check_digests="raise")))
    assert record.content_stream().read() == b"plain"
    assert record.rec_headers["WARC-Date"] == "2026-03-02T12:00:00Z"
    assert [name for name, _ in record.http_headers.headers] == ["Location", "Content-Length"]
    assert b"secret" not in content


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"<xml/>",
        lambda content: content[:-9],
        lambda content: content[:40],
        lambda content: content.replace(b"Steamstore-", b"Other-"),
        lambda content: content.replace(b"Day: 2026", b"Day: soon"),
        lambda content: content.replace(b"Purpose: page", b"Purpose: scan"),
    ],
)
def test_what_is_not_a_whole_page_of_ours_is_refused(spoil):
    with pytest.raises(ArchiveError):
        decode(spoil(encode(page())))


def test_a_zip_appears_only_when_complete(folders):
    zip_writer = ZipWriter(folders, CLOCK)
    zip_writer.add(content := encode(page()))
    assert recover(folders, CLOCK) == 0
    assert not list(folders.zips.rglob("*.zip"))
    zip_writer.close()
    (path,) = zips_in(folders.zips)
    assert abs(int(path.stem) - milliseconds(CLOCK.now())) < 60_000
    with ZipFile(path) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            md5(content).hexdigest(): content
        }


@pytest.mark.parametrize(
    ("limit", "value", "count"),
    [("MOST_MEMBERS", 2, 3), ("MOST_EXPANDED_BYTES", 1, 5), ("MOST_SECONDS", 0, 5)],
)
def test_zips_rotate(folders, tmp_path, monkeypatch, limit, value, count):
    monkeypatch.setattr(writer, limit, value)
    write(folders, *range(5))
    assert len(zips_in(folders.zips)) == count
    assert seconds_of(archived(tmp_path)) == list(range(5))


def test_writers_that_finish_in_one_millisecond_do_not_collide(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "milliseconds", lambda moment: 1_800_000_000_000)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda each: write(folders, each), range(12)))
    assert seconds_of(archived(tmp_path)) == list(range(12))


def test_a_zip_cut_at_any_byte_gives_up_its_whole_members(folders, tmp_path):
    write(folders, 0, 1, 2)
    (path,) = zips_in(folders.zips)
    whole = path.read_bytes()
    with ZipFile(path) as archive:
        ends = [info.header_offset for info in archive.infolist()[1:]] + [archive.start_dir]
    for length in (*range(0, len(whole), 97), *ends, *(end - 1 for end in ends), len(whole)):
        for old in zips_in(folders.zips):
            old.unlink()
        (folders.open / "0123456789abcdef.part").write_bytes(whole[:length])
        count = sum(end <= length for end in ends)
        assert recover(folders, CLOCK) == count
        assert seconds_of(archived(tmp_path)) == list(range(count))
        assert not list(folders.open.glob("0123*"))


def test_a_full_disk_is_named_and_loses_no_earlier_page(folders, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    zip_writer = ZipWriter(folders, CLOCK)
    zip_writer.add(encode(page(0)))
    with monkeypatch.context() as patch:
        patch.setattr(ZipFile, "writestr", full)
        with pytest.raises(ArchiveError, match=r"No space left on device.*archive prune"):
            zip_writer.add(encode(page(1)))
    assert recover(folders, CLOCK) == 1
    assert seconds_of(archived(tmp_path)) == [0]


def test_overlapping_zips_are_merged_and_others_stay_shut(folders, monkeypatch):
    for seconds in ([3, 4, 9], [0, 5, 6], [20, 21], [1, 2, 7, 8], [30]):
        write(folders, *seconds)
    now_open, most = set(), []

    class Counted(zips.Zip):
        def __init__(self, path):
            super().__init__(path)
            now_open.add(self)
            most.append(len(now_open))

        def close(self):
            now_open.discard(self)
            super().close()

    monkeypatch.setattr(reader, "Zip", Counted)
    assert seconds_of(pages_in_order(folders.zips, pytest.fail)) == [*range(10), 20, 21, 30]
    assert max(most) == 3
    since = START + timedelta(seconds=8)
    assert seconds_of(pages_in_order(folders.zips, pytest.fail, since)) == [8, 9, 20, 21, 30]


def test_corruption_is_reported_once_and_the_rest_is_read(folders):
    write(folders, 0, 1, 2)
    (path,) = zips_in(folders.zips)
    content = bytearray(path.read_bytes())
    content[100] ^= 0xFF
    path.write_bytes(content)
    (folders.zips / "1700000000000.zip").write_bytes(b"not a zip")
    faults = []
    assert seconds_of(pages_in_order(folders.zips, faults.append)) == [1, 2]
    assert [fault.partition(":")[0] for fault in faults] == ["1700000000000.zip", path.name]


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_MEMBERS", 2, "3 members"),
        ("MAX_MEMBER_BYTES", 999, "a member expands"),
        ("MAX_EXPANDED_BYTES", 2999, "it expands"),
        ("MAX_DIRECTORY_BYTES", 100, "table of contents"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, words):
    with ZipFile(tmp_path / "1.zip", "w", ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(name, bytes(1000))
    monkeypatch.setattr(zips, limit, value)
    with pytest.raises(ArchiveError, match=words):
        zips.Zip(tmp_path / "1.zip")


def test_a_member_is_never_expanded_past_the_size_that_it_claims(tmp_path):
    with ZipFile(tmp_path / "1.zip", "w") as archive:
        archive.writestr("liar", bytes(100_000), ZIP_DEFLATED)
        archive.writestr("unbounded", bytes(100_000), ZIP_BZIP2)
        archive.filelist[0].file_size = 10
    with closing(zips.Zip(tmp_path / "1.zip")) as archive:
        for member, words in zip(archive.members, ("corrupt", "neither deflated"), strict=True):
            with pytest.raises(ArchiveError, match=words):
                archive.read(member)


def test_prune_removes_old_zips_and_nothing_else(folders, tmp_path):
    old, young = (f"{milliseconds(CLOCK.now() - timedelta(days=days))}.zip" for days in (8, 6))
    feed, elsewhere = folders.processed / "feed", tmp_path / "elsewhere"
    doomed = [
        *(folders.zips / old, feed / old, feed / "20240101.zip"),
        *(folders.unimported / "2026-02-01" / f"{'a' * 32}.warc", folders.incoming / f"{'a' * 16}.part"),
    ]
    spared = [
        *(folders.zips / young, feed / young, feed / "20240102.zip", elsewhere / old),
        *(folders.zips / "notes.txt", folders.zips / "backup.zip", folders.zips / "mine" / old),
        *(
            folders.unimported / "2026-02-01" / "notes",
            folders.unimported / "2026-03-01" / f"{'a' * 32}.warc",
        ),
    ]
    for path in doomed + spared:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"12345")
    os.utime(feed / "20240101.zip", (0, 0))
    os.utime(feed / "20240102.zip", (0, milliseconds(CLOCK.now()) // 1000))
    (folders.processed / "link").symlink_to(elsewhere)
    assert prune(folders, CLOCK, 7, dry_run=True) == (3, 15)
    assert all(path.exists() for path in doomed)
    assert prune(folders, CLOCK, 7) == (3, 15)
    assert [path for path in doomed + spared if path.exists()] == spared

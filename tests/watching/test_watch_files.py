import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import InputError
from steamstore.steam import addresses
from steamstore.watching import watch_files
from steamstore.watching.watch_files import MAX_BYTES, MAX_LINES, read_watch_file

STORE = "https://store.steampowered.com"


def read(text, encoding="utf-8"):
    found = read_watch_file(text.encode(encoding), "US")
    return [str(entry.key) for entry in found.entries], found.problems


@pytest.mark.parametrize(
    "text",
    [
        "620\n1245620",
        "# mine\r\n\r\n 620  # Portal 2\r\n1245620\r\n,,\r\n",
        "620\r1245620\r",
        "620, 1245620",
        "620 1245620",
        f"Portal 2 {STORE}/app/620/Portal_2/\n- [Ring]({STORE}/app/1245620?snr=1,2)",
        "620,Portal 2\n1245620,Ring",
        'Portal 2;620;9,99\n"Ring; The";1245620;59,99',
        'AppID\n620.0\n"1,245,620"',
        "Name,App ID,Year\n1942,620,2011\n7 Days,1245620,2022",
        "My list, 2026\n\nRank;Steam AppID;Price\n1;620;9,99\n;;\n2;1.245.620;5",
        "sep=;\nid;title\n620;Portal\nid;title\n1245620;Ring",
        'id,note\n620,"two\nlines, 7"\n1245620,"a "quoted" word"',
        f"Title\tStore URL\nPortal\t{STORE}/app/620\nRing\t{STORE}/app/1245620/",
        "| id | name |\n|---|---|\n| 620 | Portal |\n| 1245620 | Ring |",
    ],
)
def test_a_list_is_read_however_it_was_saved(text):
    assert read(text) == (["app/620", "app/1245620"], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_makes_no_difference(encoding):
    found = read_watch_file("id;name;country;below\n620;Café™;DE;9,99 €\n".encode(encoding), "US")
    assert [(entry.key.id, entry.country, str(entry.rule)) for entry in found.entries] == [
        (620, "DE", "9,99€ or less")
    ]


@pytest.mark.parametrize(
    "text", ["bundle 5\nsub/7", "bundle,5\npackage,7", "kind,id\nBundle,5\nsub,7", "bundle_id,sub_id\n5,\n,7"]
)
def test_bundles_and_subs_keep_their_kind(text):
    assert read(text) == (["bundle/5", "sub/7"], [])


def test_each_line_that_cannot_be_read_is_named_and_the_rest_are_kept():
    keys, problems = read("620\n7 Days to Die\n0\nhttps://example.com/app/5\n1942,Game,400\n\n400")
    assert keys == ["app/620", "app/400"]
    assert [problem[:7] for problem in problems] == ["line 2:", "line 3:", "line 4:", "line 5:"]
    keys, problems = read('id,below,country\n1,9,99,US\n2,cheap\n3,,UK\n,5\n4,"5\n6,5')
    assert keys == ["app/6"]
    reasons = ["more cells", "not a price", "did you mean GB", "no id", "not closed"]
    for number, (problem, reason) in enumerate(zip(problems, reasons, strict=True), 2):
        assert problem.startswith(f"line {number}: ")
        assert reason in problem


def test_what_is_too_large_or_not_text_is_refused():
    for data, reason in [
        (b"1" * (MAX_BYTES + 1), "larger than 10 MB"),
        (b"\n" * (MAX_LINES + 1), "more than 100,000 lines"),
        (b"PK\x03\x04", "workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0", "not text"),
    ]:
        with pytest.raises(InputError, match=reason):
            read_watch_file(data, "US")


@given(st.lists(st.sampled_from([*'\n\n,;"\t#/ 7é', "id", "620", "below", "app", STORE]), max_size=30))
def test_any_text_gives_products_or_named_problems(pieces):
    keys, problems = read("".join(pieces))
    assert all(key.startswith("app/") for key in keys)
    assert all(problem.startswith("line ") for problem in problems)


@given(st.text(st.sampled_from("™®©é–—’ó悟空я €£1a"), max_size=12), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_utf_8_is_never_misread_whatever_the_titles(title, encoding):
    found = read_watch_file(f"id;name;country;below\n620;{title};DE;9,99€\n".encode(encoding), "US")
    assert ([str(entry.rule) for entry in found.entries], found.problems) == (["9,99€ or less"], [])


@pytest.mark.parametrize(
    "text",
    [
        f"ID,Game,Steam Store\n1,Portal 2,{STORE}/app/620/\n2,Ring,{STORE}/app/1245620/",
        f"ID;Where\n17;see {STORE}/app/620/\n42;store.steampowered.com/app/1245620",
        f"1,{STORE}/app/620\n2,{STORE}/app/1245620",
        f"1 {STORE}/app/620 20\n2 {STORE}/app/1245620 60",
        "App ID,Link\n620,https://example.com/review\n1245620,",
        "620,4.99\n1245620,10.00",
        "620;4,99\n1245620;10,00",
        "620\n1,245,620",
        "620\n1 245 620",
        '{"response": {"items": [{"appid": 620, "priority": 7}, {"appid": 1245620, "date_added": 5}]}}',
        '{"rgOwnedApps": [10, 20],\r\n "rgWishlist": [620, 1245620], "rgIgnoredApps": {"30": 0}}',
        "[620, 1245620]",
        '```json\n{"rgWishlist": [620.0, 1245620]}\n```\n',
        "sep=;\r\n620;4,99\r\n1245620;5,99",
        f'["620", "{STORE}/app/1245620"]',
        '[{"kind": "app", "id": 620, "price_final": 999}, {"kind": "app", "id": 1245620}]',
        f"[Portal 2]({STORE}/app/620)\n[1942]({STORE}/app/1245620)",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_rank_price_or_owned_game_is_taken_for_a_product(text, encoding):
    assert read(text, encoding) == (["app/620", "app/1245620"], [])


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("620, 400\n730 2028851 440", [620, 400, 730, 2028851, 440]),
        ("620,570,400", [620, 570, 400]),
        ("220\xa0200\n292,030", [220200, 292030]),
        (f"620, {STORE}/app/620\n400", [620, 400]),
        (f"109,{STORE}/app/620\n110,{STORE}/app/400", [620, 400]),
        (f"{STORE}/app/620,1980\n{STORE}/app/400,1200", [620, 400]),
        ("271,590\n250,900\n1,245,620", [271590, 250900, 1245620]),
    ],
)
def test_the_whole_file_tells_lists_of_ids_from_other_numbers(text, ids):
    assert read(text) == ([f"app/{each}" for each in ids], [])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("271,590", "one id or two: write 271590, or 271, 590"),
        ("220,200", "one id or two: write 220200, or 220, 200"),
        ("#N/A", "not a product"),
        ("id,name\n#REF!,Portal", "not a product"),
        ("220 200", "one id or two"),
        ("220,200,", "one id or two"),
        ("620, 220,200", "'220,200' may be one id or two"),
        ("220,200 105,600", "one id or two"),
        ("620,292,030", "end of a longer id"),
        (f"620, {STORE}/app/400", "write app/620, or remove it"),
        (f"{STORE}/app/400, 620", "write app/620, or remove it"),
        ("Tower Climb,720,Ubisoft Connect", "not Steam's"),
        ("Name,Game Id,Sources\nOld Quest,720,Legacy Games", "not Steam's"),
        ("id,platform\n720,Nintendo Switch", "not Steam's"),
        ("App ID;Store\n720;GOG", "not Steam's"),
        ("250,900\n105,600", "line 1: '250,900' may be one id or two"),
        ("1,620\n2,400", "one id or two"),
        ("Portal 2,10.00", "not a product"),
        ("ID,Game\n1,Portal 2\n2,Portal\n3,Ring", "counts 1, 2, 3"),
        (f"id,a,b\n7,{STORE}/app/620,{STORE}/app/400", "several products"),
        ('[{"appid": true}]', "item 1: 'True' is not a product"),
    ],
)
def test_a_doubtful_line_is_named_and_adds_nothing(text, reason):
    keys, problems = read(text)
    assert (keys, reason in problems[0]) == ([], True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("620,5\n400,10", "column 2 .5, 10. may hold ranks or prices"),
        ("620,20\n400,4.99", "column 2"),
        ("10,50\n620,70", "column 2"),
        ("620,1990\n400,5990\n70", "column 2"),
        ("Name,GOG ID\nOld Quest,720", "another store's ids"),
        ("id,discount,price\n620,50,4.99", "name it min discount, or current discount"),
        ("1\t620\n2\t400", "column 1"),
        ("My list\nRank,Title\n1,Portal 2\n2,Portal", "column 1"),
        ('// mine\n{"rgWishlist": [\n620\n], "rgOwnedApps": [\n10\n]}', "broken at line 1"),
        ('{"response": {}}', "empty or private"),
        ('{"rgWishlist": [], "rgOwnedApps": [10]}', "not signed in"),
        ('{"rgOwnedApps": [10]}', "not a wishlist"),
        ('{"rgOwnedApps": [10, 20], "rgWishlist": [620,', "cut short"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("<!DOCTYPE html>\n<p>620", "web page"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "1," * 10**6,
        "1 " * 10**6,
        "620,400,730\n" * 90_000,
        "id\n" + "7\n" * 90_000,
        "x1\n" * 90_000,
        str([7] * 10**5),
    ],
    ids=lambda text: text[:8],
)
def test_reading_stops_as_soon_as_a_limit_is_passed(text, monkeypatch):
    monkeypatch.setattr(watch_files, "MAX_PRODUCTS", 100)
    made = []
    monkeypatch.setattr(addresses, "read_id", lambda digits: made.append(digits) or int(digits))
    with pytest.raises(InputError, match=r"100 products|cannot be read"):
        read(text)
    assert len(made) < 2000


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("AppID,Title,Discount,Price\n620,A,75,2.49\n400,B,0,9.99", "None"),
        ("AppID,Title,Discount\n620,A,75%\n400,B,0%", "None"),
        ("AppID,Discount,Price\n620,-75%,2.49\n400,,9.99", "None"),
        ("AppID,Discount (current)\n620,75\n400,", "None"),
        ("AppID,Title,Discount\n620,A,75\n400,B,", "75% off or more"),
        ("AppID,Min discount,Price\n620,75,9.99\n400,,9.99", "75% off or more"),
    ],
)
def test_todays_discount_is_no_rule(text, rule):
    found = read_watch_file(text.encode(), "US")
    assert [(each.key.id, str(each.rule)) for each in found.entries] == [(620, rule), (400, "None")]
    assert found.problems == []


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("Id,Name,Game Id,Sources\n9f-a,A,620,Steam\n8e-b,B,720,GOG\n7d-c,C,400,Steam", ["line 3"]),
        ("Game Id,Steam ID,Store\n7,620,GOG\n8,400,Epic", []),
        ("id,source\n620,a friend\n400,", []),
        (
            '{"version": "05", "data": [{"gameid": ["steam", "app/620"], "discount": 50},'
            '{"gameid": ["gog", "720"]}, {"gameid": ["steam", "app/400"]}]}',
            ["item 2"],
        ),
    ],
)
def test_only_steams_ids_are_taken_from_another_programs_export(text, refused):
    keys, problems = read(text)
    assert (keys, [problem[:6] for problem in problems]) == (["app/620", "app/400"], refused)

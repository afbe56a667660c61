"""The narrow column of an app's page, apart from what bundles and subs have there too."""

import re
from urllib.parse import unquote

from steamstore.items import Language, Product
from steamstore.steam.details import names_nothing, read_count
from steamstore.steam.document import Node, attribute, json_object, paragraphs, text_of, tidy
from steamstore.text import fold

_LINK_FILTER = re.compile(r"[^?]*/linkfilter/?\?(u|url)=")
_SCORE = re.compile(r"\s*(100|[1-9]?[0-9])(?![0-9])")
_RATING_ICON = re.compile(r"ratings/([\w/+-]{1,40})\.\w+(?:\?|$)")
_SEPARATORS = re.compile("[/_]")
_LABELLED = re.compile("([^:：]*)[:：](.*)", re.S)
_POINTS_SHOP = re.compile("(?i)points[ _/]shop")
_OTHER_NOTICE = 'a[href*="eula"], .anticheat_name'

# Only their words tell these links and notices from others of the same markup.
_SAYS_WEBSITE = re.compile(
    r"web|sit[eiou]|stron|witryn|strank|sivu|nett|hjemme|honlap|саит|ιστο|เว็บ|网站|網站|サイト|사이트"
)
_SAYS_ACCOUNT = re.compile(
    r"ac?count|[ck]onto|compte|cuenta|\bconta?\b|\btili|hesa[bp]|fiok|ucet|akun|tai khoan|аккаунт|акаунт"
    r"|учетн|обліков|λογαριασ|บัญชี|[帐账帳][户戶号號]|アカウント|계정"
)
_SAYS_DRM = re.compile(r"drm|\bgdn\b|droits numeriques|тсзап|защит|захист|版[权權]管理|著作権管理")


def read_sidebar(product: Product, column: Node, features: Node) -> None:
    """`features` is the part of the column that lists features and third-party notices."""
    product.languages = _languages(column)
    product.metacritic = _metacritic(column)
    product.achievement_count = _achievement_count(column)
    product.website = _website(column)
    product.age_rating = read_rating_icon(attribute(column, 'img[src*="ratings/"]', "src"))
    product.controller_support = _controller_support(features)
    _read_notices(product, features)


def unfiltered(address: str) -> str:
    """Where a link leads, if it goes through Steam's warning about outside sites."""
    if not (match := _LINK_FILTER.match(address)):
        return address
    target = address[match.end() :]
    # The older `url=` is followed by the address as it is, with its own query.
    return target if "://" in target else unquote(target.partition("&")[0])


def read_rating_icon(address: str) -> str | None:
    """The icon's path, such as `PEGI/16.png` or `esrb_m.gif`, is the same in every language."""
    icon = _RATING_ICON.search(address)
    return _SEPARATORS.sub(" ", icon[1]).upper() if icon else None


def _languages(column: Node) -> list[Language]:
    table = column.css_first(".game_language_options")
    languages: dict[str, Language] = {}
    for row in table.css("tr") if table else ():
        cells = [cell.text(strip=True) for cell in row.iter() if cell.tag == "td"]
        # An unsupported language has one wide cell in place of the ticks.
        if len(cells) > 2 and (name := tidy(cells[0])):
            has_audio = len(cells) > 3 and bool(cells[2])
            languages[name] = Language(
                name=name, interface=bool(cells[1]), audio=has_audio, subtitles=bool(cells[-1])
            )
    return list(languages.values())


def _metacritic(column: Node) -> int | None:
    """Older pages write `81/100`, or `NA/100`, with no class on the score."""
    box = column.css_first("#game_area_metascore")
    score = _SCORE.match((box.css_first(".score") or box).text(separator=" ")) if box else None
    return int(score[1]) if score else None


def _achievement_count(column: Node) -> int | None:
    # The block of Points Shop items has the same id, and since August 2026 it is the only one.
    block = column.css_first("#achievement_block")
    if not block or _POINTS_SHOP.search(block.html or ""):
        return None
    return read_count(text_of(block, ".block_title"))


def _website(column: Node) -> str | None:
    """It is the first of the links, if there is one. Links to social networks have a tooltip."""
    link = column.css_first("a.linkbar")
    if not link or "data-tooltip-text" in link.attrs or not _SAYS_WEBSITE.search(fold(link.text())):
        return None
    address = tidy(unfiltered(link.attrs.sget("href").strip()))
    return address if address.lower().startswith(("http://", "https://")) else None


def _controller_support(features: Node) -> str | None:
    if props := attribute(features, '[data-featuretarget$="controller-support-info"]', "data-props"):
        support = json_object(props) or {}
        is_full, is_partial = (support.get(f"b{level}XboxControllerSupport") for level in ("Full", "Partial"))
    else:
        icon = attribute(features, 'img[src*="_controller."]', "src")
        is_full, is_partial = "ico_controller" in icon, "ico_partial_controller" in icon
    return "full" if is_full else "partial" if is_partial else None


def _read_notices(product: Product, features: Node) -> None:
    drm: list[str] = []
    accounts: list[str] = []
    anti_cheats: list[str] = []
    for notice in features.css(".DRM_notice, .anticheat_name"):
        if "anticheat_name" in notice.attrs.sget("class"):
            anti_cheats += _named(tidy(notice.text(deep=False)))
        elif not notice.css_first(_OTHER_NOTICE) and (parts := _LABELLED.match(paragraphs(notice))):
            label, named = fold(parts[1]), _named(parts[2])
            if _SAYS_ACCOUNT.search(label):
                accounts += named
            elif _SAYS_DRM.search(label):
                drm += named
    product.drm_notice, product.account_notice = _joined(drm), _joined(accounts)
    product.anti_cheat_notice = _joined(anti_cheats)


def _named(text: str) -> list[str]:
    """A notice's lines. Those after the name are its terms, which mean nothing if it is `None`."""
    lines = list(filter(None, map(str.strip, text.splitlines())))
    return lines if lines and not names_nothing(lines[0]) else []


def _joined(lines: list[str]) -> str | None:
    return "; ".join(lines) or None

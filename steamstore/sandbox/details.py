"""The parts of an app's page that no batch route gives, such as requirements, and the list of tags."""

import json
from html import escape
from urllib.parse import quote
from zlib import crc32

from steamstore.sandbox import batch, markup
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.store import Store

UNLISTED_TAGS = frozenset({"Cats", "Trading", "Minimalist"})
"""The store's list of tags lacks a few, which only pages name."""

DECK_STATUSES = ("unknown", "unsupported", "playable", "verified")
_SYSTEMS = {"windows": "Windows 10", "mac": "macOS 13", "linux": "SteamOS 3"}
_MEDIA = "https://media.sandbox.invalid"


def tag_id(name: str) -> int:
    """Follows from the name, so that a tag which a test makes up has an id too."""
    return crc32(name.encode(errors="replace")) % 9_999_999 + 1


def popular_tags(store: Store) -> list[dict[str, object]]:
    names = {name for product in list(store.products.values()) for name in product.tags}
    return [{"tagid": tag_id(name), "name": name} for name in sorted(names - UNLISTED_TAGS)]


def deck_data(app: SandboxProduct) -> dict[str, object]:
    """For the attributes of `#application_config`."""
    if app.deck_status is None:
        return {}
    category = DECK_STATUSES.index(app.deck_status)
    results = {"appid": app.key.id, "steamos_resolved_category": 2, "resolved_category": category}
    return {"data-hardwarecompatibility": results}


def store_items(visit: Visit, app: SandboxProduct) -> str:
    """The app's own GetItems record, after its base game's. Flags are numbers here."""
    ids = [{"appid": key.id} for key in (app.base_game, app.key) if key]
    asked = {"ids": ids, "context": {"country_code": visit.country}}
    items = [
        {name: int(value) if type(value) is bool else value for name, value in item.items()}
        for item in batch.get_items(visit.store, asked, None)["store_items"]
    ]
    icon = f"public/shared/images/game_ratings/PEGI/{app.pegi_age}.png"
    rating = {"agency": 2, "rating": str(app.pegi_age), "image_url": icon} if app.pegi_age else None
    items[-1] |= {"is_coming_soon": int(visit.store.is_coming_soon(app.key)) or None, "game_rating": rating}
    return widget("apppage-store-browse-cache", {"rgPayloads": [{"rgStoreItems": items}]})


def description(app: SandboxProduct) -> str:
    paragraphs = "".join(f'<p class="bb_paragraph">{escape(text)}</p>' for text in app.paragraphs)
    blocks = f'<div id="game_area_description"><h2>About This Game</h2>{paragraphs}</div>'
    if app.content_notes:
        blocks += (
            '<div id="game_area_content_descriptors"><h2>Mature Content Description</h2>'
            "<p>The developers describe the content like this:</p>"
            f"<p><i>{escape(app.content_notes)}</i></p></div>"
        )
    return blocks


def requirements(app: SandboxProduct) -> str:
    def column(side: str, level: str, system: str, memory: int) -> str:
        lines = f"<li><strong>OS:</strong> {system}<br></li><li><strong>Memory:</strong> {memory} GB RAM</li>"
        return (
            f'<div class="game_area_sys_req_{side}Col"><ul><strong>{level}:</strong><br>'
            f'<ul class="bb_ul">{lines}</ul></ul></div>'
        )

    return "".join(
        f'<div class="game_area_sys_req sysreq_content" data-os="{markup.PLATFORM_CLASSES[name]}">'
        f"{column('left', 'Minimum', _SYSTEMS[name], app.memory_gb)}"
        f"{column('right', 'Recommended', _SYSTEMS[name], app.memory_gb * 2)}</div>"
        for name in app.platforms
    )


def tag_script(app: SandboxProduct) -> str:
    votes = [
        {"tagid": tag_id(name), "name": name, "count": count, "browseable": True}
        for name, count in app.tag_votes.items()
    ]
    literal = json.dumps(votes, separators=(",", ":")).replace("<", "\\u003c")
    return f"<script>$J( function() {{ InitAppTagModal( {app.key.id}, {literal}, [] ); }} );</script>"


def trailers(app: SandboxProduct) -> str:
    videos = [
        {"id": number, "hlsManifest": f"{_MEDIA}/{app.key}/{number}/hls_264_master.m3u8"}
        for number in range(1, app.trailer_count + 1)
    ]
    props = markup.json_attribute("data-props", {"appName": app.title, "trailers": videos})
    return f'<div class="gamehighlight_desktopcarousel"{props}></div>' if videos else ""


def similar_apps(visit: Visit, app: SandboxProduct) -> str:
    ids = [other.key.id for other in visit.store.linked(app.similar, visit.country)]
    link = f"{visit.origin}/recommended/morelike/{app.key}/"
    props = {"title": "More like this", "seeAllLink": link, "appIDs": ids}
    return widget("storeitems-carousel", props) if ids else ""


def below_features(app: SandboxProduct) -> str:
    return _controller(app) + _third_party_notices(app)


def widget(name: str, props: object) -> str:
    return f'<div data-featuretarget="{name}"{markup.json_attribute("data-props", props)}></div>'


def website(app: SandboxProduct) -> str:
    if not app.website:
        return ""
    link = f"https://community.sandbox.invalid/linkfilter/?u={quote(app.website, safe='')}"
    return f'<a class="linkbar" href="{link}" target="_blank" rel="noreferrer noopener">Visit the website</a>'


def _controller(app: SandboxProduct) -> str:
    props = {
        "unAppID": app.key.id,
        "bFullXboxControllerSupport": app.controller_support == "full",
        "bPartialXboxControllerSupport": app.controller_support == "partial",
    }
    return widget("store-sidebar-controller-support-info", props) if app.controller_support else ""


def _third_party_notices(app: SandboxProduct) -> str:
    notices = ""
    if app.drm:
        notices += f'<div class="DRM_notice"><div>Incorporates 3rd-party DRM: {escape(app.drm)}</div></div>'
    if app.account:
        notices += f'<div class="DRM_notice">Requires 3rd-Party Account:&nbsp;{escape(app.account)}</div>'
    if app.anti_cheat:
        notices += (
            '<div class="anticheat_section DRM_notice"><div>Uses Anti-Cheat Software</div>'
            f'<div class="anticheat_name">{escape(app.anti_cheat)}</div></div>'
        )
    return notices

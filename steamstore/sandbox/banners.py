"""Draws a banner for each invented product: a small landscape under its title."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable
from html import escape
from random import Random
from typing import NamedTuple

from steamstore.items import Kind, ProductKey

BANNER_ORIGIN = "https://banners.sandbox.invalid"
"""A name that can never resolve. Whatever shows a banner from it draws one with `banner_svg` instead."""

_WIDTH, _HEIGHT = 460, 215
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_FONTS = ("Georgia,'DejaVu Serif',serif", "'Trebuchet MS','DejaVu Sans',sans-serif")


class _Palette(NamedTuple):
    sky: str
    horizon: str
    sun: str
    far: str
    middle: str
    near: str


_PALETTES = (
    _Palette("#2b1b5a", "#ff8e6e", "#ffe3a3", "#a3487a", "#5f2a6b", "#26153f"),
    _Palette("#06283d", "#47c4c9", "#f2fbd9", "#1f8a9e", "#125d7a", "#082c44"),
    _Palette("#123c3a", "#e3d26f", "#fff8d6", "#5f9a5c", "#2f6b4f", "#10342e"),
    _Palette("#6b1d3a", "#ffb347", "#fff1c1", "#d9603b", "#96343a", "#451628"),
    _Palette("#0b1340", "#7f7fe8", "#fdf0ff", "#5156b8", "#2e3282", "#12153f"),
    _Palette("#1d5c96", "#ffd9c0", "#fffdf2", "#7fa3c7", "#41709f", "#1b3557"),
    _Palette("#1a0b35", "#f558a6", "#ffe27a", "#8f2d9c", "#531a7a", "#1c0c3b"),
    _Palette("#27474f", "#f6b99b", "#fff3e0", "#b9837f", "#67596b", "#272b3f"),
)


def banner_url(key: ProductKey) -> str:
    return f"{BANNER_ORIGIN}/{key}.svg"


def banner_svg(key: ProductKey, title: str) -> str:
    """A 460 by 215 picture. The title chooses the scene, so an app and its sub look alike."""
    title = " ".join(_NOT_IN_XML.sub(" ", title[:200]).split())
    dice = Random(title)
    colours = dice.choice(_PALETTES)
    fitting = (scene for scene, words in _SCENES.items() if re.search(words, title, re.I))
    scene = next(fitting, None) or dice.choice(list(_SCENES))
    stars = "".join(
        f'<circle cx="{dice.randrange(_WIDTH)}" cy="{dice.randrange(110)}" r="{dice.uniform(0.4, 1.3):.1f}"/>'
        for _ in range(36)
    )
    x, y, radius = dice.randrange(290, 410), dice.randrange(48, 88), dice.randrange(20, 34)
    sun = "".join(
        f'<circle cx="{x}" cy="{y}" r="{radius * scale:.0f}" fill="{colours.sun}" opacity="{opacity}"/>'
        for scale, opacity in ((2.3, 0.08), (1.55, 0.14), (1, 1))
    )
    layers = zip((colours.far, colours.middle, colours.near), (128, 158, 190), strict=True)
    land = "".join(f'<path fill="{fill}" d="M0 215{scene(dice, level)}V215Z"/>' for fill, level in layers)
    name = f"{key.kind}{key.id}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}"'
        f' viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img"><title>{escape(title)}</title>'
        f'<linearGradient id="{name}" x2="0" y2="1"><stop stop-color="{colours.sky}"/>'
        f'<stop offset=".72" stop-color="{colours.horizon}"/></linearGradient>'
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="url(#{name})"/>'
        f'<g fill="#fff" opacity=".6">{stars}</g>{sun}{land}'
        f"{_lettering(title, dice.choice(_FONTS), colours)}{_ribbon(key, colours)}</svg>"
    )


def _mountains(dice: Random, level: int) -> str:
    return "".join(
        f"L{x + dice.randrange(-14, 14)} {level - dice.randrange(22, 58) * (step % 2) + dice.randrange(12)}"
        for step, x in enumerate(range(-20 - dice.randrange(60), _WIDTH + 70, 46))
    )


def _hills(dice: Random, level: int) -> str:
    phase, length = dice.uniform(0, 6), dice.uniform(45, 80)
    return "".join(f"L{x} {level + 15 * math.sin(phase + x / length):.1f}" for x in range(0, _WIDTH + 1, 10))


def _waves(dice: Random, level: int) -> str:
    width = level // 3
    crest = f"q{width / 2} {width / 3:.0f} {width} 0"
    return f"L-{dice.randrange(width)} {level + 4}" + crest * (_WIDTH // width + 2)


def _forest(dice: Random, level: int) -> str:
    path = f"V{level + 8}"
    for _ in range(26):
        tier, reach = dice.randrange(7, 17), dice.randrange(6, 9)
        up, down = f"l{reach} -{tier}h-3", f"h-3l{reach} {tier}"
        path += f"{up * 2}l{reach - 2} -{tier}l{reach - 2} {tier}{down * 2}h{dice.randrange(8)}"
    return path


def _skyline(dice: Random, level: int) -> str:
    roofs = ("h26", "h18", "l12 -12l12 12", "h9v-12h2v12h9", "a11 11 0 0 1 22 0")
    return "".join(f"V{level + 12 - dice.randrange(46)}{dice.choice(roofs)}" for _ in range(26))


_SCENES: dict[Callable[[Random, int], str], str] = {
    _waves: r"sea\b|tide|lighthouse|kraken|harbour|river|submarine|fish|pirate|coral|armada|canal|crab",
    _forest: r"forest|orchard|mushroom|frog|badger|fox|moth|witch|garden|hedge|firefly",
    _skyline: r"city|neon|office|caf|street|town|roof|shop|tram|bus\b|metro|hotel|bureau|museum|castle",
    _mountains: r"mount|volcano|glacier|snow|canyon|aurora|dragon|knight|asteroid|planet|dungeon",
    _hills: r"dune|desert|hill|snail|sheep|farm|turnip|rally|cloud",
}


def _width_in_letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _lettering(title: str, font: str, colours: _Palette) -> str:
    lines = textwrap.wrap(title, max(18, min(len(title) // 2 + 5, 28)), max_lines=3, placeholder="…")
    size = min(40, 600 // max(map(_width_in_letters, lines), default=1), 110 // max(len(lines), 1))
    rows = "".join(
        f'<text x="24" y="{190 - (len(lines) - 1 - row) * size * 1.12:.0f}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
    return (
        f'<g font-family="{font}" font-size="{size}" font-weight="700" fill="#fff" stroke="{colours.near}"'
        f' stroke-width="5" stroke-linejoin="round" paint-order="stroke">{rows}</g>'
    )


def _ribbon(key: ProductKey, colours: _Palette) -> str:
    if key.kind is Kind.APP:
        return ""
    label = "BUNDLE" if key.kind is Kind.BUNDLE else "PACKAGE"
    return (
        f'<rect x="24" y="20" width="92" height="24" rx="12" fill="{colours.sun}"/>'
        f'<text x="70" y="36.5" text-anchor="middle" font-family="sans-serif" font-size="12"'
        f' font-weight="700" fill="{colours.near}">{label}</text>'
    )

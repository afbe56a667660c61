"""The pages that Steam shows in place of a product: age gates, login walls and error boxes."""

import re

from steamstore.items import Outcome
from steamstore.steam.document import Node, text_of
from steamstore.text import fold

# One box serves for every error, so only its words tell them apart. A miss is a store error, and is retried.
_REGION = re.compile(
    r"\bregi[oau]|your country|bolge|alueel|omrade|oblasti|wilayah|khu vuc|регион|регіон|περιοχ|ภูมิภาค"
    r"|地区|地區|地域|お住まいの国|지역"
)
_LOGIN = re.compile(
    r"\b(?:log|sign)(?:ged|ed)?[ -]?in\b|anmelden|angemeldet|einloggen|connecter|connecte\b"
    r"|iniciar (?:la )?ses|accedere|l.?accesso|zalogow|inloggen|aanmelden|giris yap"
    r"|воити|воидите|увіити|登录|登入|ログイン|サインイン|로그인"
)
_AGE_GATE = "#app_agegate, #agegate_box, .agegate_birthday_selector, .agegate_text_container, #agecheck_form"
_WAY_THROUGH = "select, form, [onclick*=ViewProductPage], [onclick*=HideAgeGate], #view_product_page_btn"
_LOGIN_FORM = "[data-featuretarget=login], .loginbox"
_MAX_REASON_LENGTH = 200


def read_gate(root: Node) -> tuple[Outcome, str] | None:
    """What stands in the product's place, and why."""
    if box := root.css_first("#error_box"):
        message = (text_of(box, ".error") or text_of(box, "#error_box"))[:_MAX_REASON_LENGTH]
        if _REGION.search(fold(message)):
            return Outcome.REGION_LOCKED, message
        if _LOGIN.search(fold(message)):
            return Outcome.LOGIN_REQUIRED, message
        return Outcome.STORE_ERROR, message or "the store reported an error"
    if gate := root.css_first(_AGE_GATE):
        if gate.css_first('a[href*="/login"]') and not gate.css_first(_WAY_THROUGH):
            return Outcome.LOGIN_REQUIRED, "the age gate asks for a login"
        return Outcome.AGE_GATE, "the page asks for the reader's age"
    if root.css_first(_LOGIN_FORM):
        return Outcome.LOGIN_REQUIRED, "the page is the login form"
    return None

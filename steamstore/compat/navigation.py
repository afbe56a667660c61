"""The dashboard's navigation as the dictionary that `web.rendering` had."""

from steamstore.web.additions import Additions
from steamstore.web.app import PAGES

NAVIGATION = {entry.path: entry.label for entry in Additions(PAGES).navigation}

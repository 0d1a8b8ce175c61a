"""The language that actions are written in."""

import re
import unicodedata

from gerund.errors import UsageError
from gerund.text_files import WESTERN

ENGLISH = "en"

# What Windows saves as "ANSI". A few words are too few to tell these apart by their bytes.
_CODE_PAGES = {
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp1250": "bs cs hr hu pl ro sk sl sq sr-latn",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp950": "zh-tw zh-hk zh-mo zh-hant yue",
    "gb18030": "zh zh-hans",
}


def language_code(language: str) -> str:
    """`pt` for `pt`, `PT` or `pt_BR`."""
    match = re.fullmatch(r"([a-z]{2,3})(?:[-_][\w.-]+)?", language.strip().lower())
    if not match:
        raise UsageError(f"{language!r} is no language code; give one such as en, de, ja or pt-BR")
    return ENGLISH if match[1] == "eng" else match[1]


def windows_code_page(language: str) -> str:
    """A script or a region may choose another page than the language alone, as in `zh-Hant-TW`."""
    code, subtags = language_code(language), re.split(r"[-_.]", language.strip().lower())[1:]
    for tag in (*(f"{code}-{each}" for each in subtags), code):
        for page, users in _CODE_PAGES.items():
            if tag in users.split():
                return page
    return WESTERN


def foreign_script(text: str) -> str | None:
    """The name of the first script in the text that is not Latin."""
    for character in text:
        if unicodedata.category(character) in ("Lu", "Ll", "Lo"):
            script = unicodedata.name(character, "an unknown").partition(" ")[0]
            if script != "LATIN":
                return script if script == "CJK" else script.capitalize()
    return None

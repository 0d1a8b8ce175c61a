"""The language that actions are written in."""

import re
import unicodedata

from gerund.errors import UsageError

ENGLISH = "en"

# What Windows saves as "ANSI". A few words are too few to tell these apart by their bytes.
_CODE_PAGES = {
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp950": "zh-tw zh-hk zh-hant",
    "gb18030": "zh",
}


def language_code(language: str) -> str:
    """`pt` for `pt`, `PT` or `pt_BR`."""
    match = re.fullmatch(r"([a-z]{2,3})(?:[-_][\w.-]+)?", language.strip().lower())
    if not match:
        raise UsageError(f"{language!r} is no language code; give one such as en, de, ja or pt-BR")
    return ENGLISH if match[1] == "eng" else match[1]


def windows_code_page(language: str) -> str:
    tags = {language_code(language), language.lower().replace("_", "-")}
    return next((page for page, users in _CODE_PAGES.items() if tags & {*users.split()}), "cp1252")


def foreign_script(text: str) -> str | None:
    """The name of the first script in the text that is not Latin."""
    for character in text:
        if unicodedata.category(character) in ("Lu", "Ll", "Lo"):
            script = unicodedata.name(character, "an unknown").partition(" ")[0]
            if script != "LATIN":
                return script if script == "CJK" else script.capitalize()
    return None

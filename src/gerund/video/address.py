"""Network addresses: keeps their passwords out of sight, and contacts nothing but them."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPResponse
from typing import Any
from urllib import request
from urllib.error import URLError
from urllib.parse import SplitResult, quote, unquote, urlsplit

from gerund.errors import UsageError, cause

_VARIABLE = re.compile(r"\$\{(\w+)\}", re.ASCII)
_SCHEME = re.compile(r"([A-Za-z][\w+.-]+)://(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[\w:.%]+\]|[\w.${}-]+)(:(\d+|\$\{\w+\}))?(?=[/?]|$)")
_SECRET = r"(?:pass|pwd?|pin|token|key|secret|auth)[a-z]*"
_PORTS = {"http": 80, "https": 443}
_URL_SIGNS = "%/?&=:@;,+!$'()*[]#"


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    """With its password, for the library that connects."""
    shown: str
    """Without its password or anything else that may be one."""

    @cached_property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    @property
    def login(self) -> tuple[str, str] | None:
        user, password = self.parts.username, self.parts.password
        return None if user is None else (unquote(user), unquote(password or ""))

    @property
    def without_login(self) -> str:
        return self.parts._replace(netloc=self.parts.netloc.rpartition("@")[2]).geturl()


def is_address(text: str) -> bool:
    return bool(_SCHEME.fullmatch(text.strip()) or _VARIABLE.fullmatch(text.strip()))


def parse_address(text: str, schemes: tuple[str, ...], role: str) -> Address:
    """`${NAME}` is an environment variable. No error repeats what may be a password."""
    text = text.strip()
    found = _SCHEME.fullmatch(_filled(text).strip() if _VARIABLE.fullmatch(text) else text)
    if not found or (scheme := found[1].lower()) not in schemes:
        raise UsageError(f"the address of {role} must begin with {'://, '.join(schemes)}://")
    login, _, rest = found[2].rpartition("@")
    if (early := _HOST.match(found[2])) and login:
        if _HOST.match(rest) and early[2] and not re.search("[?=]", login):
            # In `admin:123/x@camera`, 123 is either a port or the start of a password.
            raise UsageError(
                f"the address of {role} can be read in two ways; "
                "write a / in its password as %2F, or an @ in its path as %40"
            )
        login, rest = "", found[2]
    if not (host := _HOST.match(rest)):
        raise UsageError(f"the address of {role} has no host, or its port is not a number")
    path, mark, query = rest[host.end() :].partition("?")
    user = ":".join(_filled(each, "", kept="%") for each in login.split(":", 1))
    tail = _filled(path, "/", _URL_SIGNS) + mark + _filled(query, "", _URL_SIGNS)
    url = f"{scheme}://{user}{'@' * bool(login)}{_filled(host[0])}{tail}"
    try:
        _origin(url)
    except ValueError:
        raise UsageError(f"the address of {role} has an impossible host or port") from None
    return Address(url, f"{scheme}://{host[0]}{_harmless(path, query)}")


def without_secrets(path: str) -> str:
    """For a path that does not exist, and may be a mistyped address."""
    return re.sub(r":.*@|\?.*|(?i:pass|pwd).*", "...", path, flags=re.DOTALL)


def _filled(text: str, safe: str | None = None, kept: str = "") -> str:
    """With `safe`, all is percent-encoded but those signs in a variable, and `kept` elsewhere."""
    parts = _VARIABLE.split(text)
    for name in parts[1::2]:
        if name not in os.environ:
            raise UsageError(f"the environment variable {name} is not set")
    parts[1::2] = [os.environ[name] for name in parts[1::2]]
    if safe is not None:
        parts[1::2] = [quote(os.fsencode(each), safe) for each in parts[1::2]]
        typed = (quote(os.fsencode(each), kept) for each in parts[::2])
        parts[::2] = [re.sub("%(?![0-9A-Fa-f]{2})", "%25", each) for each in typed]
    return "".join(parts)


def _harmless(path: str, query: str) -> str:
    """Of a query only the small numbers stay, which tell a recorder's channels apart."""
    pairs = re.findall(r"(?:^|&)([A-Za-z]+=\d{1,3})(?=&|$)", query)
    kept = "&".join(each for each in pairs if not re.search(_SECRET, each, re.IGNORECASE))
    path = re.sub(rf"(?is)({_SECRET}[=:]).*", r"\1...", path)
    return path + f"?{kept}" * bool(kept)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)


class HttpClient:
    """Fetches from one server. It uses no proxy, and no redirect or playlist leads it elsewhere."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        passwords = request.HTTPPasswordMgrWithDefaultRealm()
        if address.login:
            root = urlsplit(address.without_login)._replace(path="/", query="").geturl()
            passwords.add_password(None, root, *address.login)
        self._opener = request.build_opener(
            request.ProxyHandler({}),
            request.HTTPCookieProcessor(),
            request.HTTPBasicAuthHandler(passwords),
            request.HTTPDigestAuthHandler(passwords),
            _SameServer(address),
        )

    def open(self, url: str | request.Request) -> HTTPResponse:
        _check_server(url if isinstance(url, str) else url.full_url, self._address)
        response: HTTPResponse = self._opener.open(url, timeout=self._timeout)
        return response


class _SameServer(request.HTTPRedirectHandler):
    def __init__(self, address: Address) -> None:
        self._address = address

    def redirect_request(self, sent: request.Request, *answer: Any) -> request.Request | None:
        _check_server(answer[-1], self._address)
        # What was posted would be dropped on the way.
        return None if sent.data else super().redirect_request(sent, *answer)


def _check_server(url: str, address: Address) -> None:
    if (origin := _origin(url)) != _origin(address.url):
        place = "{}://{}:{}".format(*origin) if origin[1] else "a local file"
        raise URLError(f"it leads to {place}, which you did not name")


def failure(error: BaseException) -> str:
    """Why a connection failed. A server's own words are left out, since they may repeat it all."""
    if code := isinstance(error, URLError) and getattr(error, "code", None):
        return f"the server answers with HTTP status {code}"
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, str):
        return reason
    return (
        cause(reason) if isinstance(reason, OSError) else re.sub(r"\S+://\S+", "...", cause(reason))
    )

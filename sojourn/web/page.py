"""The one page, with its styles and scripts inline. With a report it stands alone; without, it is live."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from urllib.parse import urlsplit

import msgspec

from sojourn.infra.settings import PageSettings
from sojourn.web.columns import Document, to_json

_STYLES = ["vendor/leaflet/leaflet.css", "css/base.css", "css/layout.css", "css/map.css"]
# The scripts share one scope, and each uses only those before it.
_SCRIPTS = [
    "dom",
    "format",
    "views",
    "sources",
    "chart",
    "lists",
    "panel",
    "city",
    "map",
    "timeline",
    "user",
    "app",
]


def render_page(settings: PageSettings, title: str, report: Document | None = None) -> bytes:
    style = "\n".join(map(_read, _STYLES))
    script = "\n".join([_leaflet(), *(_read(f"js/{name}.js") for name in _SCRIPTS)])
    policy = _policy(style, script, settings.tiles, live=report is None)
    data = to_json({"title": title, "settings": msgspec.to_builtins(settings), "report": report})
    before, after = (
        Template(half).substitute(policy=policy, style=style, script=script).encode()
        for half in _read("page.html").split("$data")
    )
    # With no "<" in it, no id can end the element that holds the data.
    return b"".join([before, data.replace(b"<", rb"\u003c"), after])


def _leaflet() -> str:
    """The library under its licence, which every copy of a report has to carry."""
    code, _, _source_map = _read("vendor/leaflet/leaflet.js").rpartition("//# sourceMappingURL")
    return f"/*\n{_read('vendor/leaflet/LICENSE')}*/\n{code}"


def _policy(style: str, script: str, tiles: str, live: bool) -> str:
    """Has the browser refuse every other script and every request, bar the tiles and our own server."""
    server = urlsplit(tiles.replace("{s}", "*"))
    rules = {
        "default-src": "'none'",
        "base-uri": "'none'",
        "form-action": "'none'",
        "style-src": _digest(style),
        "script-src": _digest(script),
        "img-src": f"data: {server.scheme}://{server.netloc}" if tiles else "data:",
        "connect-src": "'self'" if live else "'none'",
    }
    return "; ".join(f"{name} {sources}" for name, sources in rules.items())


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _read(name: str) -> str:
    return files("sojourn.web").joinpath("static", name).read_text("utf-8")

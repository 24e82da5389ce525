"""Settings. Each field is a flag (`--all-gaps`) and a variable (`SOJOURN_ALL_GAPS`)."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from sojourn.infra.errors import SojournError

MethodName = str  # of a built-in method, or of one that another package registers

PATH = {"completes": "path"}  # marks a setting for which a shell offers file names

_ADDRESS = r"([\w.-]+|\[[\w:.]+\])(:(?P<port>\d{1,5}))?"


class EngineSettings(Struct, frozen=True, kw_only=True):
    """What the engine reports, live and in replay."""

    method: Annotated[
        MethodName, Meta(description="fused, paper (ALPM and UHLI as published) or an installed method")
    ] = "fused"
    all_gaps: Annotated[bool, Meta(description="emit every consecutive pair, not only the alerts")] = False
    top: Annotated[int, Meta(ge=1, le=50, description="venues in each list of a prediction")] = 10
    threshold: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="alert from this probability up (default: on about a tenth of all pairs)"),
    ] = None
    absence_hours: Annotated[float, Meta(gt=0, description="a longer gap is an absence, not an alert")] = 48.0
    withheld_share: Annotated[
        float, Meta(gt=0, lt=1, description="the share of visits that probabilities assume to be hidden")
    ] = 0.25


class PageSettings(Struct, frozen=True, kw_only=True):
    """The page, as a report and live."""

    tiles: Annotated[
        str, Meta(description="URL of a base map, with {z}, {x} and {y}; its server learns where you look")
    ] = ""
    tiles_credit: Annotated[str, Meta(description="the attribution that the base map asks for")] = ""

    def __post_init__(self) -> None:
        if self.tiles and not re.fullmatch(r"https?://(\{s\}\.)?[\w.-]+(:\d+)?/\S*\{z\}\S*", self.tiles):
            raise SojournError("--tiles: expected a URL such as https://tiles.example.org/{z}/{x}/{y}.png")
        if "{" in re.sub(r"\{([rsxyz]|-y)\}", "", self.tiles):
            raise SojournError("--tiles: fill in each placeholder but {z}, {x}, {y}, {-y}, {s} and {r}")


class ServerSettings(Struct, frozen=True, kw_only=True):
    """The HTTP server."""

    host: Annotated[str, Meta(description="the address to listen on")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="the port to listen on; 0 takes a free one")] = 8080
    token: Annotated[str, Meta(description="for the API: 16 characters or more (default: a new one)")] = ""

    def __post_init__(self) -> None:
        if self.token and not re.fullmatch(r"[!-~]{16,}", self.token):
            raise SojournError("--token: expected 16 or more ASCII characters, with no spaces")


class SimulationSettings(Struct, frozen=True, kw_only=True):
    """The size of the simulated world."""

    checkins: Annotated[int, Meta(ge=1, le=50_000_000, description="check-ins to publish")] = 100_000
    seed: Annotated[int, Meta(ge=0, description="the same seed gives the same trace")] = 0
    users: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="people (default: one for 130 check-ins)")
    ] = None
    venues: Annotated[
        Annotated[int, Meta(ge=1, le=10_000_000)] | None,
        Meta(description="public venues, visited or not (default: one for 5 check-ins)"),
    ] = None


class WebhookSettings(Struct, frozen=True, kw_only=True):
    """Alerts by webhook."""

    webhook_url: Annotated[str, Meta(description="POST each alert, with its prediction, to this URL")] = ""
    webhook_secret: Annotated[str, Meta(description="signs each POST: 24 or more bytes, in base64")] = ""
    webhook_threshold: Annotated[
        float, Meta(ge=0, le=1, description="send only the alerts with at least this probability")
    ] = 0.0
    webhook_cooldown_minutes: Annotated[
        float, Meta(ge=0, le=10_080, description="send at most one alert for a user in this long")
    ] = 0.0
    webhook_max_age_hours: Annotated[
        float, Meta(gt=0, description="send no alert for a gap that closed longer ago than this")
    ] = 24.0

    def __post_init__(self) -> None:
        url = rf"https?://([^\s/?#@]+@)?{_ADDRESS}([/?]\S*)?"
        if self.webhook_url and not re.fullmatch(url, self.webhook_url):
            raise SojournError("--webhook-url: expected a URL such as https://alerts.example.org/sojourn")
        secret = r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?"
        if self.webhook_url and not re.fullmatch(secret, self.webhook_secret):
            raise SojournError("--webhook-secret: needs a key such as whsec_$(openssl rand -base64 32)")

    def __repr__(self) -> str:
        return "WebhookSettings()"  # the URL is often a secret too


class EvaluationSettings(Struct, frozen=True, kw_only=True):
    """The experiment."""

    method: Annotated[MethodName | None, Meta(description="an installed method to compare too")] = None
    homes: Annotated[
        str | None,
        Meta(description="a file of true homes (user_id, lat, lon), to score homes too", extra=PATH),
    ] = None
    out: Annotated[str, Meta(description="the folder for the JSON and the plots", extra=PATH)] = (
        "sojourn-evaluation"
    )
    seed: Annotated[int, Meta(ge=0, description="the same seed withholds the same check-ins")] = 0
    sample: Annotated[
        int, Meta(ge=1, description="score the venues of at most this many users; models still see them all")
    ] = 1000


DateOrder = Literal["auto", "day-first", "month-first"]


class InputSettings(Struct, frozen=True, kw_only=True):
    """How files are read."""

    columns: Annotated[
        dict[str, str],
        Meta(description="the column that holds a field, such as user_id=member; may be repeated"),
    ] = {}
    friends: Annotated[str | None, Meta(description="a file of friendships", extra=PATH)] = None
    venues: Annotated[
        str | None, Meta(description="a file of venue positions, which win over the rows'", extra=PATH)
    ] = None
    timezone: Annotated[
        str | None,
        Meta(description="of times with no zone: a name such as Asia/Tokyo, or 'local' (default: UTC)"),
    ] = None
    date_order: Annotated[DateOrder, Meta(description="of dates such as 03/04/2012")] = "auto"
    user: Annotated[str | None, Meta(description="the user id for a file of one person, which has none")] = (
        None
    )
    encoding: Annotated[
        str | None, Meta(description="of text files, such as shift_jis (default: Unicode or Western)")
    ] = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise SojournError("--encoding: expected a name such as utf-8, cp1251 or shift_jis") from None
        if self.user is not None and not (self.user.isprintable() and 0 < len(self.user.encode()) <= 256):
            raise SojournError("--user: expected an id of 1 to 256 bytes")
        if self.timezone and self.timezone.casefold() not in ("local", "utc"):
            from zoneinfo import available_timezones

            if self.timezone not in available_timezones():
                raise SojournError("--timezone: expected local, UTC or a name such as America/New_York")


OutputFormat = Literal["jsonl", "csv", "parquet", "geojson"]


class OutputSettings(Struct, frozen=True, kw_only=True):
    """Where results go."""

    out: Annotated[str, Meta(description="the folder for the results", extra=PATH)] = "sojourn-out"
    format: Annotated[OutputFormat, Meta(description="written beside the JSON Lines")] = "jsonl"


class ServiceSettings(Struct, frozen=True, kw_only=True):
    """Kafka and Redis."""

    kafka: Annotated[str, Meta(description="brokers, as host:port separated by commas")] = "127.0.0.1:9092"
    redis: Annotated[
        str, Meta(description="a server or cluster node, as redis://:PASSWORD@HOST:PORT; rediss:// for TLS")
    ] = "redis://127.0.0.1:6379"
    prefix: Annotated[
        str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}\Z", description="names topics, groups and keys")
    ] = "sojourn"
    partitions: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None,
        Meta(description="partitions of each new topic, and so the most workers with work (default: 8)"),
    ] = None
    topic_days: Annotated[
        float, Meta(gt=0, le=36_500, description="how long each new topic keeps a record")
    ] = 7.0
    kafka_tls: Annotated[bool, Meta(description="speak TLS to the brokers")] = False
    kafka_ca_file: Annotated[
        str, Meta(description="trust these authorities, in PEM; implies TLS", extra=PATH)
    ] = ""
    kafka_cert_file: Annotated[
        str, Meta(description="client certificate and key, in PEM; implies TLS", extra=PATH)
    ] = ""
    kafka_username: Annotated[str, Meta(description="log in with SASL; for OAuth, the client's id")] = ""
    kafka_password: Annotated[str, Meta(description="best given as SOJOURN_KAFKA_PASSWORD")] = ""
    kafka_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"],
        Meta(description="the SASL mechanism"),
    ] = "SCRAM-SHA-512"
    kafka_token_url: Annotated[str, Meta(description="get OAuth tokens here; implies OAUTHBEARER")] = ""
    kafka_token_file: Annotated[str, Meta(description="or read them from this file", extra=PATH)] = ""
    kafka_scope: Annotated[str, Meta(description="the scope to ask of --kafka-token-url")] = ""
    kafka_extensions: Annotated[
        str,
        Meta(pattern=r"^([A-Za-z]+=[^,\x01]+(,|\Z))*\Z", description="sent with a token: NAME=VALUE,..."),
    ] = ""

    def __post_init__(self) -> None:
        for broker in self.kafka.split(","):
            if not (address := re.fullmatch(_ADDRESS, broker)):
                raise SojournError("--kafka: expected host:port, or several separated by commas")
            if int(address["port"] or 0) > 65535:
                raise SojournError("--kafka: a port is at most 65535")
        if bool(self.kafka_username) != bool(self.kafka_password):
            raise SojournError("--kafka-username and --kafka-password go together")
        if self.kafka_mechanism == "OAUTHBEARER" and not (self.kafka_token_url or self.kafka_token_file):
            raise SojournError("--kafka-mechanism: OAUTHBEARER needs --kafka-token-url or --kafka-token-file")
        if self.kafka_token_url and not self.kafka_username:
            raise SojournError("--kafka-token-url: needs --kafka-username and --kafka-password")
        private = r"(https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|\Z))"
        if self.kafka_token_url and not re.match(private, self.kafka_token_url):
            raise SojournError("--kafka-token-url: expected https://, since the secret is sent there")

    def __repr__(self) -> str:
        return f"ServiceSettings(prefix={self.prefix!r})"  # the other fields may hold passwords

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"


class WorkerSettings(Struct, frozen=True, kw_only=True):
    """The worker."""

    refit_seconds: Annotated[float, Meta(gt=0, description="the pause between two refits")] = 60.0
    retention_days: Annotated[
        Annotated[float, Meta(gt=0, le=36_500)] | None,
        Meta(description="erase check-ins that are older than this (default: keep them)"),
    ] = None
    cache_mb: Annotated[int, Meta(ge=0, description="memory for cached trajectories")] = 512
    session_seconds: Annotated[
        float, Meta(ge=1, le=300, description="a worker that is silent this long loses its partitions")
    ] = 6.0
    stall_seconds: Annotated[
        float, Meta(ge=2, description="the health check fails after this long without progress")
    ] = 20.0
    metrics_host: Annotated[str, Meta(description="the address of /healthz and /metrics")] = "127.0.0.1"
    metrics_port: Annotated[int, Meta(ge=0, le=65535, description="their port (default: a free one)")] = 0
    accept_loss: Annotated[
        bool, Meta(description="carry on when Redis lacks check-ins that Kafka no longer has")
    ] = False


class FeedSettings(Struct, frozen=True, kw_only=True):
    """How files are fed."""

    speed: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Meta(description="play at this multiple of real time (default: flat out)"),
    ] = None
    backfill: Annotated[bool, Meta(description="history: store it and learn from it, but emit no gap")] = (
        False
    )

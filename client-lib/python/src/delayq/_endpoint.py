"""Where the server is, and how to make a redis-py connection to it.

The library makes connections of its own, with the settings of the client that it was given. The
client's `execute_command` would send a request again when its reply is lost, and a blocked take
would use up room in its pool.
"""

import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import urlsplit

import redis
import redis.asyncio
import redis.asyncio.cluster
import redis.cluster

from ._codecs import Codec
from ._errors import LoginFailed
from ._runtime import Runtime, Threads, resolved
from ._words import Duration, check_names, seconds

Address = tuple[str, int]

PORT = 7479
BLOCK_SECONDS = 1
"""The longest that a command asks the server to wait. It is added to the read timeout."""

_NOT_COPIED = ("retry", "retry_on_error", "retry_on_timeout", "health_check_interval")


class ConnectionOptions(TypedDict, total=False):
    client: """(
        str | redis.Redis | redis.cluster.RedisCluster
        | redis.asyncio.Redis | redis.asyncio.cluster.RedisCluster | None
    )"""
    password: str | Callable[[], str | Awaitable[str]] | None
    password_file: str | os.PathLike[str] | None
    retry_for: Duration
    codec: Codec


def _split_url(url: str, has_password: bool) -> tuple[str, list[Address]]:
    """Gives a URL of the C library's forms as redis-py wants it, and its addresses apart."""
    url = url.strip()
    if url.startswith("/"):
        return f"unix://{url}", []
    if start := re.match(r"(\w+://)([^,/]*@)?", url):  # Each address may repeat it.
        url = re.sub(rf",\s*{start[1]}({re.escape(start[2] or '')})?", ",", url)
    parts = re.fullmatch(r"(?:(\w+)://)?([^/?]*@)?([^/?]*)(.*)", url, re.DOTALL)
    assert parts
    scheme, login, hosts, rest = parts.groups("")
    if scheme.lower() == "unix":
        return url, []
    if login and ":" not in login and not has_password:
        login = f":{login}"
    if re.fullmatch(r"/[1-9]\d*", rest.partition("?")[0]):
        raise ValueError("delayq has no numbered databases, so leave the /N off the URL")
    try:
        if rest.partition("?")[0] not in ("", "/", "/0"):
            raise ValueError
        places = [urlsplit("//" + host.strip()) for host in hosts.split(",")]
        addresses = [(place.hostname or "127.0.0.1", place.port or PORT) for place in places]
    except ValueError:
        # The cause would quote the URL, which may hold a password.
        raise ValueError("the URL is not like redis://user:password@host:port,host:port") from None
    return f"{scheme.lower() or 'redis'}://{login}host{rest}", addresses


def _read_password(path: Path) -> str:
    try:
        password = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise LoginFailed(f"cannot read the password file {path}: {cause}") from None
    if not password:
        raise LoginFailed(f"the first line of the password file {path} is empty")
    return password


class Endpoint:
    """`address` is the node to try next, or None for a Unix socket or where Sentinel chooses."""

    def __init__(self, runtime: Runtime, options: ConnectionOptions) -> None:
        check_names(ConnectionOptions.__annotations__, options)
        self.runtime = runtime
        self.retry_for = seconds(options.get("retry_for", 30))
        self._password = options.get("password")
        if (file := options.get("password_file")) is not None:
            if self._password is not None:
                raise ValueError("give either password or password_file")
            path = Path(file).expanduser().absolute()
            self._password = lambda: _read_password(path)

        self._addresses: list[Address] = []
        self._remap: Callable[[Address], Address] | None = None
        client = options.get("client") or os.environ.get("DELAYQ_URL") or "127.0.0.1"
        self._client = client  # A Sentinel's connections hold only a weak reference to its pool.
        self.is_cluster = hasattr(client, "nodes_manager")
        self._class, settings = self._settings_of(client)
        if self._class.__module__.startswith("redis.") and (
            self._class.__module__.startswith("redis.asyncio") == isinstance(runtime, Threads)
        ):
            raise TypeError("a client of redis.asyncio goes with AsyncQueue, and others with Queue")

        by_sentinel = "connection_pool" in settings
        if not self._addresses and not by_sentinel and "path" not in settings:
            self._addresses = [(settings.get("host", "localhost"), int(settings.get("port", 6379)))]
        self.address = self._addresses[0] if self._addresses else None

        several = by_sentinel or self.is_cluster or len(self._addresses) > 1
        self._settings = {name: settings[name] for name in settings if name not in _NOT_COPIED}
        self._settings["decode_responses"] = False
        timeout = settings.get("socket_timeout") or (5 if several else 30)
        self._settings["socket_timeout"] = timeout + BLOCK_SECONDS
        if "path" not in settings and not settings.get("socket_connect_timeout"):
            self._settings["socket_connect_timeout"] = 2 if several else 5

    def _settings_of(self, client: Any) -> tuple[Any, dict[str, Any]]:
        if isinstance(client, str):
            url, self._addresses = _split_url(client, self._password is not None)
            pool: Any = self.runtime.pool_class.from_url(url)
        elif self.is_cluster:
            nodes = [*client.get_nodes(), *client.nodes_manager.startup_nodes.values()]
            self._addresses = list(dict.fromkeys((node.host, int(node.port)) for node in nodes))
            self._remap = getattr(client.nodes_manager, "address_remap", None)
            if isinstance(client, redis.asyncio.cluster.RedisCluster):
                # A node is its own pool. In redis-py 4, a startup node lacks the client's settings.
                place = self._addresses[0]
                pool = redis.asyncio.cluster.ClusterNode(*place, **client.connection_kwargs)
            else:
                pool = client.get_redis_connection(nodes[0]).connection_pool
        elif hasattr(client, "connection_pool"):
            pool = client.connection_pool
        else:
            raise TypeError(
                "client must be a URL, a Redis, a RedisCluster or a Sentinel's master_for(), "
                f"not {type(client).__name__}"
            )
        settings = dict(pool.connection_kwargs)
        if self.is_cluster:
            settings.pop("response_callbacks", None)
        return pool.connection_class, settings

    async def new_connection(self, address: Address | None, longest_silence: float) -> Any:
        """It is not yet connected."""
        settings = dict(self._settings)
        settings["socket_timeout"] = min(settings["socket_timeout"], longest_silence)
        if address:
            settings["host"], settings["port"] = address
        if self._password is not None:
            settings.pop("credential_provider", None)
            settings["password"] = await self._current_password()
        return self._class(**settings)

    async def _current_password(self) -> Any:
        try:
            return await resolved(self._password()) if callable(self._password) else self._password
        except LoginFailed:
            raise
        except Exception as error:
            raise LoginFailed(f"the password function raised {error!r}") from error

    def learn(self, host: str, port: int) -> Address:
        address = self._remap((host, port)) if self._remap else (host, port)
        if address not in self._addresses:
            self._addresses.append(address)
        return address

    def redirect(self, place: str) -> None:
        host, _, port = place.rpartition(":")
        if self.address:
            self.address = self.learn(host.strip("[]"), int(port))

    def pass_over(self, address: Address | None) -> None:
        if address and address == self.address:
            following = self._addresses.index(address) + 1
            self.address = self._addresses[following % len(self._addresses)]

"""The hook's way to the stack: plain HTTP, because the Python client takes too long to import."""

import json
import os
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from memlane.errors import InvalidRequest, MemlaneError, TooLarge, Unavailable, from_code
from memlane.home import NOT_RUNNING, Home
from memlane_core.capture import spool

_SPOOLED_PER_RUN = 10


class NotListening(Unavailable):
    """The gateway of this machine is down, so the hook may start it."""


class Gateway:
    """A client of this machine's gateway, or of the one at `MEMLANE_HOOK_URL`."""

    def __init__(self, home: Home, space: str, seconds: float) -> None:
        self._home = home
        self._space = space
        endpoint = {
            "url": os.environ.get("MEMLANE_HOOK_URL"),
            "key": os.environ.get("MEMLANE_HOOK_KEY"),
        }
        self.is_local = not endpoint["url"]
        if self.is_local:
            with suppress(OSError, ValueError):
                endpoint = json.loads(spool.endpoint_file(home).read_bytes())
        self._key, self._url = endpoint["key"], urlsplit(endpoint["url"] or "")
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        self._connection = kind(self._url.netloc, timeout=seconds) if self._url.netloc else None

    def _post(self, space: str, name: str, body: dict[str, Any]) -> Any:
        if not self._connection:
            raise NotListening(NOT_RUNNING)
        path = f"{self._url.path.rstrip('/')}/v1/spaces/{space}/{name}"
        headers = {"Authorization": f"Bearer {self._key}"}
        try:
            self._connection.request("POST", path, json.dumps(body).encode(), headers)
            response = self._connection.getresponse()
            reply = json.loads(response.read())
            if response.status != 200:
                raise from_code(response.status, reply["error"]["message"])
        except (OSError, HTTPException, ValueError, KeyError) as error:
            is_down = self.is_local and isinstance(error, ConnectionRefusedError)
            failure = NotListening if is_down else Unavailable
            raise failure(f"The gateway did not answer ({type(error).__name__}).") from error
        finally:
            self._connection.close()  # a request that ran out of time must not block the next
        return reply

    def ask(self, operation: str, **fields: Any) -> Any:
        return self._post(self._space, operation, fields)

    def deliver_spool(self) -> None:
        """Send turns that wait in the spool, which a gateway on another machine cannot read."""
        for file, space, turns in islice(spool.waiting(self._home), _SPOOLED_PER_RUN):
            try:
                self._post(space, "turns", turns)
            except (InvalidRequest, TooLarge):
                spool.set_aside(file)
            except MemlaneError:
                return
            file.unlink(missing_ok=True)

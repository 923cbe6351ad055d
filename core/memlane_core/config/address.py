"""Where the gateway listens."""

from pydantic import Field

from memlane.home import Home
from memlane_core.config.settings import Settings


class Address(Settings):
    http_host: str = Field(
        default="127.0.0.1", description="The address on which the gateway listens."
    )
    http_port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="The gateway's port. By default the home picks a free one and keeps it.",
    )

    def port(self, home: Home) -> int:
        return self.http_port or home.access().http_port


def http_url(home: Home) -> str:
    """Return the URL at which this machine reaches the gateway."""
    address = Address.load(home)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.http_host, address.http_host)
    return f"http://{f'[{host}]' if ':' in host else host}:{address.port(home)}"

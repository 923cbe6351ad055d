"""A server that asks for a client certificate and a credentials file."""

import base64
import json
import os
import subprocess

import nkeys
import pytest

from memlane.connection import connect
from memlane.errors import Forbidden, InvalidRequest, Unavailable
from memlane_core.config.settings import Settings
from tests.support.cluster import Cluster


def key_pair(prefix):
    return nkeys.from_seed(bytearray(nkeys.encode_seed(os.urandom(32), prefix)))


def token(subject, issuer, **claims):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": 1}
    parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, body | {"nats": {"version": 2, **claims}}]
    signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    return f"{signed}.{encoded(issuer.sign(signed.encode()))}"


def operator_mode(folder):
    """The server's options, and the path of a user's `.creds`."""
    operator, user = key_pair(nkeys.PREFIX_BYTE_OPERATOR), key_pair(nkeys.PREFIX_BYTE_USER)
    account, system = key_pair(nkeys.PREFIX_BYTE_ACCOUNT), key_pair(nkeys.PREFIX_BYTE_ACCOUNT)
    free = dict.fromkeys(("subs", "data", "payload"), -1)
    storage = dict.fromkeys(("conn", "mem_storage", "disk_storage", "streams", "consumer"), -1)
    (credentials := folder / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{token(user, account, type='user', **free)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )
    limits = {account: free | storage, system: free}
    return {
        "operator": token(operator, operator, type="operator"),
        "system_account": system.public_key.decode(),
        "resolver": "MEMORY",
        "resolver_preload": {
            each.public_key.decode(): token(each, operator, type="account", limits=limits[each])
            for each in limits
        },
    }, credentials


@pytest.fixture
def secured(tmp_path):
    """The settings that reach it."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    made = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext".split()
    files = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*made, *files], check=True, capture_output=True)
    tls = {"cert_file": str(certificate), "key_file": str(key), "ca_file": str(certificate)}
    options, credentials = operator_mode(tmp_path)
    with Cluster(tmp_path / "server", size=1, tls=tls | {"verify": True}, **options) as server:
        yield {
            "nats_url": server.url.replace("nats:", "tls:"),
            "nats_credentials": credentials,
            "nats_ca": certificate,
            "nats_certificate": certificate,
            "nats_key": key,
        }


def test_workers_and_commands_use_tls_and_a_credentials_file(own_stack, secured):
    stack = own_stack(**secured).up()

    stack.run("remember", "Ada keeps bees.")

    assert stack.json("recall", "bees")["hits"][0]["text"] == "Ada keeps bees."


@pytest.mark.parametrize(
    ("changed", "error", "named"),
    [
        ({"nats_credentials": None}, Forbidden, "refused the credentials"),
        ({"nats_ca": None}, Unavailable, "certificate verify failed"),
        ({"nats_ca": "/no/ca.pem"}, InvalidRequest, "MEMLANE_NATS_CA: there is no file"),
        (
            {"nats_credentials": "/no.creds"},
            InvalidRequest,
            "MEMLANE_NATS_CREDENTIALS: there is no file",
        ),
    ],
)
async def test_what_is_missing_is_named(secured, changed, error, named):
    with pytest.raises(error, match=named):
        await connect(secured["nats_url"], Settings(**secured | changed), "tests")


async def test_a_tls_url_never_falls_back_to_plain_text(tmp_path):
    with Cluster(tmp_path, size=1) as server:
        url = server.url.replace("nats:", "tls:")
        with pytest.raises(Unavailable, match="TLS"):
            await connect(url, Settings(nats_url=url), "tests")

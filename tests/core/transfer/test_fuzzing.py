"""Damaged copies of every sample give a report or a clear error, and never a crash."""

import json
import random
from contextlib import suppress
from dataclasses import asdict

import pytest

from memlane import InvalidRequest
from memlane_core.transfer.importing.run import ImportOptions, import_path
from tests.support.transfer import JSON_SAMPLES, SAMPLES, read_lines, write_lines

ODD = (
    None,
    True,
    -1,
    1e308,
    float("nan"),
    10**30,
    "",
    " ",
    "\ud83d",
    "x" * 600,
    "a1",
    "user",
    "\0",
)
ODD += ([], {}, [[]], [None, 1], [{}], {"type": []}, "0001-01-01T00:00+23:59", "1/2/3 4:5 +99")


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def reshaped(sample, chance):
    path = SAMPLES / sample
    values = read_lines(path) if path.suffix == ".jsonl" else [json.loads(path.read_bytes())]
    places = list(slots(values))
    for holder, key in chance.sample(places, chance.randint(1, min(6, len(places)))):
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = chance.choice(ODD)
    return values


def scrambled(data, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([b"", b"\n", b'"', b"\xff", b"[[", b"}", b"\\", b"---", b"%%", b"`"])
        data = data[:at] + piece + data[at + chance.choice([0, 1, 30]) :]
    return data


async def survives(owner, path):
    """Whether anything was imported."""
    with suppress(InvalidRequest):
        report = await import_path(owner, path, ImportOptions(dry_run=True, user="all"))
        return bool(json.dumps(asdict(report), ensure_ascii=False).encode())
    return False


@pytest.fixture
def strict(monkeypatch):
    """An invalid request from deep inside would sink a whole file for one record."""
    monkeypatch.setattr("memlane.client.InvalidRequest", AssertionError)


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("sample", JSON_SAMPLES)
async def test_values_of_the_wrong_kind(owner, tmp_path, sample):
    chance, path = random.Random(sample), tmp_path / sample

    imported = [
        await survives(owner, write_lines(path, reshaped(sample, chance))) for _ in range(60)
    ]

    assert any(imported)


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("sample", [*JSON_SAMPLES, "vault/Garden.md"])
async def test_damaged_bytes(owner, tmp_path, sample):
    chance, path = random.Random(sample), tmp_path / (SAMPLES / sample).name
    imported = []

    for _ in range(40):
        path.write_bytes(scrambled((SAMPLES / sample).read_bytes(), chance))
        imported.append(await survives(owner, path))

    assert any(imported)

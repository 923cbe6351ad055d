"""What is meant to start quickly loads nothing heavy."""

import subprocess
import sys

import pytest

HEAVY = {"duckdb", "lancedb", "litellm", "numpy", "onnxruntime", "pyarrow"}


@pytest.mark.parametrize(
    ("code", "also"),
    [
        ("from memlane import Memlane, SyncMemlane", {"nats", "pydantic_settings"}),
        (
            "from memlane_cli.commands import application; application()",
            {"nats", "pydantic", "rich"},
        ),
    ],
)
def test_light_entry_points_stay_light(code, also):
    listing = f"{code}; import sys; print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True).stdout

    assert "memlane_schemas" in loaded.split()
    assert (HEAVY | also).intersection(loaded.split()) == set()

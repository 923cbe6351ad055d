"""The longer deadlines that the tests rely on are really in force."""

import subprocess
import sys


def test_each_deadline_is_lengthened():
    program = """import importlib, sitecustomize
for name, deadlines in sitecustomize.SECONDS.items():
    assert deadlines.items() <= vars(importlib.import_module(name)).items(), name
from memlane_schemas.recall import Recall
print(Recall.model_validate_json('{"query": "bees"}').wait)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "15\n"

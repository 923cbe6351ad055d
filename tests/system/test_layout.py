"""Rules for the tree that import-linter cannot express."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ("schemas", "src", "core", "services", "cli")
MODULES_IN_A_FOLDER = 20


def modules(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    return [path.relative_to(ROOT) for path in found if not path.name.startswith("__")]


def test_no_folder_has_too_many_modules():
    counts = Counter(str(path.parent) for path in modules(*SOURCE, "tests", "bench"))

    assert {folder: n for folder, n in counts.items() if n > MODULES_IN_A_FOLDER} == {}


def test_tests_never_import_benchmarks():
    importing = re.compile(r"^\s*(?:from|import) bench\b", re.MULTILINE)

    assert [path for path in modules("tests") if importing.search((ROOT / path).read_text())] == []

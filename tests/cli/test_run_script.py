"""What `./run` says on a system where it cannot install, with stand-ins for its programs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[2] / "run"


def _python(version):
    """A Python that reports this version, and stops `./run` when asked for an environment."""
    prelude = f"import sys; sys.version_info = {version}"
    return f"""[ "$1" = -c ] && exec {sys.executable} -c "{prelude}
$2"
echo "chose {version}" >&2; exit 1"""


def _first_run(folder, **programs):
    (path := folder / "bin").mkdir()
    for name in ("dirname", "mkdir", "rm"):
        (path / name).symlink_to(shutil.which(name))
    for name, script in ({"uname": "echo Linux"} | programs).items():
        (program := path / name.replace("_", ".")).write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    command = [shutil.copy(RUN, folder), "--version"]
    done = subprocess.run(command, env={"PATH": str(path)}, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize(
    ("programs", "said"),
    [
        ({"uname": "echo MINGW64_NT-10.0"}, "Install WSL2"),
        ({"uname": "echo Darwin", "sysctl": "exit 1"}, "Intel Mac"),
        ({"python3": _python((3, 15))}, "Python 3.11 to 3.14"),
        ({"python3": _python((3, 15)), "python3_12": _python((3, 12))}, "chose (3, 12)"),
        ({"uname": "echo Darwin", "sysctl": "echo 1", "python3": _python((3, 9))}, "3.11 to 3.14"),
    ],
    ids=["Windows", "Intel Mac", "too new", "an older one beside it", "Apple's own Python"],
)
def test_the_system_and_the_python_are_checked_before_anything_is_installed(
    tmp_path, programs, said
):
    assert said in _first_run(tmp_path, **programs)

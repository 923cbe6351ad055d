"""`./run test clients`: installs the real coding agents, and runs their stories in isolation.

It needs Linux, Node.js 20 or newer, npm, git, make, `unshare` and `ip`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from memlane_cli.stack import server_binary
from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from tests.clients.programs import PACKAGES, PROGRAMS_PATH

FOLDER = Path(sys.prefix) / "clients"
# Inside there is only loopback, the machine's own settings for these programs are covered, and
# every process ends with the tests.
UNSHARE = "unshare --user --map-root-user --net --pid --fork --mount-proc --kill-child".split()
PREPARE = """set -e
ip link set lo up
for folder in /etc/claude-code /etc/codex /etc/gemini-cli /etc/opencode; do
    if [ -d $folder ]; then mount -t tmpfs none $folder; fi
done
"$@"
"""


def install():
    installed, wanted = FOLDER / "installed", " ".join(PACKAGES)
    if not installed.exists() or installed.read_text() != wanted:
        options = ["--prefix", FOLDER, "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *options, *PACKAGES], check=True)
        installed.write_text(wanted)


def main():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    needed = ("node", "npm", "git", "make", "unshare", "ip")
    if missing := [name for name in needed if not shutil.which(name)]:
        sys.exit(f"These tests need {', '.join(missing)} on PATH.")
    install()
    # Nothing can be downloaded inside.
    server_binary.find()
    embedding.load(Settings(), 1).query("warm")
    folders = (FOLDER / "node_modules/.bin", Path(shutil.which("node")).parent, "/usr/bin", "/bin")
    environment = os.environ | {PROGRAMS_PATH: ":".join(map(str, folders))}
    tests = [sys.executable, "-m", "pytest", "tests/clients", *sys.argv[1:]]
    sys.exit(subprocess.call([*UNSHARE, "sh", "-c", PREPARE, "sh", *tests], env=environment))


main()

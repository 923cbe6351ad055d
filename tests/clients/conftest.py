import os

from tests.clients.programs import PROGRAMS_PATH

# The real programs run only inside the isolation that `./run test clients` sets up.
collect_ignore_glob = [] if PROGRAMS_PATH in os.environ else ["test_*.py"]

"""A child process that does what each request says."""

import os
import time

from memlane.errors import Conflict
from memlane_core.runtime import child_process


def handle(request, progress):
    print("Output of a library.")
    progress("Working", 1, 2)
    if request == "refuse":
        raise Conflict("No.")
    if request == "crash":
        os._exit(3)
    if request == "hang":
        time.sleep(1000)
    return request


child_process.serve(handle)

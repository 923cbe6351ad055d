"""One run over one space. It has its own process: `python -m memlane_consolidate.run`."""

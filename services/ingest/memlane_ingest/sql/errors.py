"""The errors for a query past its limits, which either the worker or its child may notice."""

from memlane.errors import TooLarge


def past_time_limit(seconds: float) -> TooLarge:
    return TooLarge(f"The query ran past its time limit of {seconds:g} s.")


def past_memory_limit(megabytes: int) -> TooLarge:
    return TooLarge(f"The query ran past its memory limit of {megabytes} MB.")

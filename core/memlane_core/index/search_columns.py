"""The columns that recall needs beside a turn's own. Lance keeps them, so that loading is quick."""

from datetime import date
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from memlane_core.base.arrays import Mask
from memlane_core.base.times import DAY
from memlane_core.runtime.watchdog import SOME_EVENT, suspects, working_on
from memlane_core.text.dates import EPOCH_DAY, mentions
from memlane_core.text.features import OPENING_CHARACTERS, naming_terms, text_flags
from memlane_core.text.terms import fold, stored_terms

_NO_DAYS = (0, -1)


def _days_spoken_of(text: str, said_on: int) -> tuple[int, int]:
    """Return the first period that a text names, read relative to the day on which it was said."""
    if not 800 < said_on + EPOCH_DAY < date.max.toordinal() - 800:
        return _NO_DAYS
    today = date.fromordinal(said_on + EPOCH_DAY)
    for mention in mentions(fold(text[:OPENING_CHARACTERS]), today):
        first, last = (day.toordinal() - EPOCH_DAY for day in mention.periods[0][:2])
        # With no year given, a day that is long past is more likely the coming one.
        ahead = 365 * (mention.periods[0].yearly and said_on - last > 182)
        return first + ahead, last + ahead
    return _NO_DAYS


def watched_search_columns(space: str, rows: pa.Table) -> pa.Table:
    """`with_search_columns`, in a way that lets the watchdog tell which message is at fault."""
    if not (suspects(space) and len(rows)):
        with working_on(space, SOME_EVENT, "index", allowance=10):
            return with_search_columns(rows)
    parts, start = [], 0
    for sequence, same in groupby(rows["sequence"].to_pylist()):
        with working_on(space, sequence, "index"):
            parts.append(with_search_columns(rows.slice(start, len([*same]))))
        start += len(parts[-1])
    return pa.concat_tables(parts).combine_chunks()


def recallable(rows: pa.Table | pa.RecordBatch) -> Mask:
    """Mark the turns that recall may give: those that are neither synthetic nor system prompts."""
    hidden = pc.or_(rows["synthetic"], pc.equal(rows["role"], "system"))
    return ~np.asarray(hidden, bool)


def with_search_columns(rows: pa.Table) -> pa.Table:
    texts = rows["text"].to_pylist()
    said_at = rows["said_at"].cast(pa.int64()).to_numpy()
    said_on = (said_at + rows["utc_offset"].to_numpy() * 60_000_000) // DAY
    about = list(map(_days_spoken_of, texts, said_on.tolist()))
    terms = [stored_terms(text) + naming_terms(text) for text in texts]
    return (
        rows.append_column("terms", pa.array(terms, pa.list_(pa.uint32())))
        .append_column("text_flags", pa.array(map(text_flags, texts), pa.uint16()))
        .append_column("about_first", pa.array([first for first, _ in about], pa.int32()))
        .append_column("about_last", pa.array([last for _, last in about], pa.int32()))
    )

"""Reads the model-written conversations. conversations/README.md describes their format."""

import re
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

FOLDER = Path(__file__).with_name("conversations")
_THREAD = re.compile(r"# (\d{4}-\d\d-\d\d \d\d?:\d\d) ?(.*)")
_TURN = re.compile(r"(?:@(\S+) )?([^:]{1,40}): ?(.*)")
_ROLES = ("user", "assistant", "tool")
_BETWEEN_TURNS = timedelta(seconds=40)


def _question(line):
    kind, text, *answer, labels = (part.strip() for part in line.removeprefix("?").split("|"))
    evidence = [label.strip().removeprefix("@") for label in labels.split(",")]
    return {"kind": kind, "text": text, "answer": "|".join(answer), "evidence": evidence}


def read(path):
    """Return a file's history, in the form that bench/conversations.py describes."""
    turns, questions, ids, thread = [], [], {}, None
    for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
        if opening := _THREAD.fullmatch(line):
            thread = {"thread": f"{path.stem}-{number}", "title": opening[2] or None}
            at = datetime.strptime(opening[1], "%Y-%m-%d %H:%M").replace(tzinfo=UTC)
        elif line.startswith("? ") and line.count("|") >= 3:
            questions.append(_question(line))
        elif thread and (turn := _TURN.fullmatch(line)):
            label, who, text = turn.groups()
            at += _BETWEEN_TURNS
            role, speaker = (who, None) if who in _ROLES else ("user", who)
            said = {"role": role, "speaker": speaker, "text": text.replace("\\n", "\n")}
            turns.append(thread | said | {"id": f"{path.stem}:{number}", "at": at.isoformat()})
            if label in ids:
                raise ValueError(f"{path.name}, line {number}: the label {label} is used twice.")
            if label:
                ids[label] = turns[-1]["id"]
        elif line.strip():
            raise ValueError(f"{path.name}, line {number}: this is no thread, turn or question.")
    for question in questions:
        if unknown := set(question["evidence"]) - set(ids):
            raise ValueError(f"{path.name}: no turn has the label {unknown.pop()}.")
        question["evidence"] = [ids[label] for label in dict.fromkeys(question["evidence"])]
    return {"id": path.stem, "turns": turns, "questions": questions}


def load():
    return [read(path) for path in sorted(FOLDER.glob("*.txt"))]


def threads(history):
    """Yield (thread, title, turns) as a client records them."""
    fields = ("id", "role", "speaker", "at", "text")
    by_thread = groupby(history["turns"], lambda t: (t["thread"], t.get("title")))
    for (thread, title), turns in by_thread:
        yield thread, title, [{name: turn.get(name) for name in fields} for turn in turns]

"""Labelled conversations: JSON Lines of histories, or LoCoMo as its publisher gives it.

A history is {id, turns: [{id, thread, role, speaker, at, text}], questions: [{text, kind, answer,
evidence: [turn ids]}]}. A turn may also have its thread's title. Either form may be gzipped.
"""

import gzip
import json
import re
from datetime import UTC, datetime, timedelta

_LOCOMO_KINDS = {1: "multi-hop", 2: "temporal", 3: "inference", 4: "single-hop"}


def _locomo_turns(conversation):
    sessions = sorted(int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key))
    for thread in (f"session_{number}" for number in sessions):
        start = datetime.strptime(
            conversation[f"{thread}_date_time"], "%I:%M %p on %d %B, %Y"
        ).replace(tzinfo=UTC)
        for number, turn in enumerate(conversation[thread]):
            caption = turn.get("blip_caption")
            yield {
                "id": turn["dia_id"],
                "thread": thread,
                "role": "user",
                "speaker": turn["speaker"],
                "at": (start + timedelta(seconds=30 * number)).isoformat(),
                "text": f"{turn['text']} [image: {caption}]" if caption else turn["text"],
            }


def _from_locomo(sample):
    """Adversarial questions have no answer in the conversation, and are left out."""
    turns = list(_locomo_turns(sample["conversation"]))
    known = {turn["id"] for turn in turns}

    def evidence(labels):  # a few labels hold several ids
        cited = re.findall(r"D(\d+):(\d+)", str(labels))
        return sorted({f"D{int(session)}:{int(turn)}" for session, turn in cited} & known)

    questions = [
        {
            "text": question["question"],
            "kind": _LOCOMO_KINDS[question["category"]],
            "answer": str(question["answer"]),
            "evidence": evidence(question["evidence"]),
        }
        for question in sample["qa"]
        if question["category"] in _LOCOMO_KINDS
    ]
    return {"id": sample["sample_id"], "turns": turns, "questions": questions}


def read(path):
    """The histories, each with only the questions that have evidence."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        text = file.read()
    if text.lstrip().startswith("["):
        histories = [_from_locomo(sample) for sample in json.loads(text)]
    else:
        histories = [json.loads(line) for line in text.split("\n") if line.strip()]
    for history in histories:
        history["questions"] = [asked for asked in history["questions"] if asked["evidence"]]
    return histories


def label(path):
    return path.name.partition(".")[0]


def share_found(question, ids):
    evidence = set(question["evidence"])
    return len(evidence.intersection(ids)) / len(evidence)

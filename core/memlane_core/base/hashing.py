"""Stable 64-bit hashes. They are stored, so changing one changes the projections' format."""

from hashlib import blake2b

from memlane_schemas.unicode import normalize


def canonical_text(text: str) -> str:
    """Return the text without differences of case, spacing or a closing full stop."""
    return " ".join(normalize("NFC", text).casefold().split()).rstrip(".!")


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def turn_key(thread: str, turn_id: str) -> int:
    return digest(f"{len(thread)}:{thread}{turn_id}")

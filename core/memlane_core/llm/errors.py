"""What a failed call means for its caller, and how much of the provider's reason may be shown."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from memlane.redaction import redact

_REASON_CHARACTERS = 300
_QUOTED_BYTES = 10
_LEFT_OUT = "[…]"
_BUSY_STATUSES = (429, 502, 503, 504, 529)
_BUSY = re.compile(r"overloaded", re.IGNORECASE)
# Anthropic answers an empty balance with 400, Gemini an expired key with 400, and OpenAI an empty
# balance with 429. A key that is not set at all never reaches a server.
_ACCOUNT = re.compile(
    r"credit balance|insufficient.(?:quota|balance|credit|fund)|API_KEY_INVALID"
    r"|api.key (?:expired|not valid)|missing credentials|api_key client option",
    re.IGNORECASE,
)
# llama.cpp answers an input that is too large with 500.
_TOO_LONG = re.compile(r"context (?:length|size|window)|is too (?:long|large)", re.IGNORECASE)
_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?(["'])((?:\\.|(?!\1).)+)\1""")
_WRAPPING = re.compile(r"^(?:[\w.]+(?:Error|Exception|Timeout)\s*[:-]\s*)+")


class ModelError(Exception):
    """The model failed at this request. The message holds none of the text that was sent."""

    def __init__(self, message: str, status: int = 502, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class ModelRefused(ModelError):
    """The server will not take the request as it is."""


class PromptTooLong(ModelRefused):
    pass


class ModelUnavailable(ModelError):
    """No request can succeed for now, so this one is not to blame."""


class ModelBusy(ModelUnavailable):
    """The server is overloaded or cannot be reached. Waiting may help."""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _status(error: BaseException) -> int:
    """Return the server's own status. litellm reports several of them as 500."""
    given = (getattr(cause, "status_code", None) for cause in _causes(error))
    statuses = [status for status in given if isinstance(status, int) and 400 <= status < 600]
    return statuses[-1] if statuses else 502


def _letters(text: str) -> bytes:
    return re.sub(r"\\[nrt]|\W+", "", text.casefold()).encode(errors="replace")


def _without_quotes(reason: str, sent: Sequence[str]) -> str:
    """Leave out the words that repeat what was sent. A long prompt shares a few by chance."""
    if re.search(r"\\[ux][0-9a-fA-F]{2}", reason):  # Escaped text cannot be compared.
        return ""
    words, texts = reason.split(), [_letters(text) for text in sent]
    letters, whole = [_letters(word) for word in words], b" ".join(texts)
    said = b"".join(letters)
    pieces = {said[at : at + _QUOTED_BYTES] for at in range(len(said) - _QUOTED_BYTES + 1)}
    pieces |= {_letters(quoted) for quoted in re.findall(r"""\B['"`](.+?)['"`]""", reason)}
    pieces |= {text for text in texts if len(text) < _QUOTED_BYTES}
    word_at = [number for number, word in enumerate(letters) for _ in word]
    repeated = {
        number
        for piece in pieces
        if len(piece) > 3 and piece in whole
        for at in range(len(said))
        if said.startswith(piece, at)
        for number in word_at[at : at + len(piece)]
    }
    kept = (_LEFT_OUT if number in repeated else word for number, word in enumerate(words))
    return " ".join(word for word, _ in groupby(kept))


def _reason(error: BaseException, sent: Sequence[str], key: str | None) -> str:
    text = " ".join(str(error)[:2000].split())
    found = _MESSAGE.search(text)
    text = found[2].replace("\\'", "'").replace('\\"', '"') if found else _WRAPPING.sub("", text)
    text = redact(text.replace(key, "[key]") if key and len(key) > 7 else text)
    return _without_quotes(text, sent)[:_REASON_CHARACTERS] or type(error).__name__


def _retry_after(error: BaseException) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    seconds = str(headers.get("retry-after", ""))
    return float(seconds) if seconds.isdecimal() else 0


def explain(
    error: BaseException, model: str, sent: Sequence[str], key: str | None = None
) -> ModelError:
    """Turn whatever litellm raised into one of the errors above. `sent` is the request's text."""
    kinds = " ".join(type(cause).__name__ for cause in _causes(error))
    if re.search(r"ConnectError|ConnectTimeout|ClientConnector", kinds):
        return ModelBusy(f"The server of {model} cannot be reached. Is it running?")
    if "Timeout" in kinds:
        return ModelError(f"The model {model} was silent for too long.", 504)
    status, text, reason = _status(error), str(error), _reason(error, sent, key)
    codes = " ".join(str(getattr(cause, "code", "")) for cause in _causes(error))
    if status in (401, 402, 403, 404) or _ACCOUNT.search(f"{text} {codes}"):
        return ModelUnavailable(f"The model {model} cannot be used: {reason}", status)
    if status in _BUSY_STATUSES or (status >= 500 and _BUSY.search(text)):
        return ModelBusy(f"The model {model} is busy: {reason}", status, _retry_after(error))
    if status == 413 or "ContextWindowExceeded" in kinds or _TOO_LONG.search(text):
        return PromptTooLong(f"The request is too long for {model}: {reason}", status)
    if status < 500:
        return ModelRefused(f"The model {model} refused the request: {reason}", status)
    return ModelError(f"The model {model} failed: {reason}", status)

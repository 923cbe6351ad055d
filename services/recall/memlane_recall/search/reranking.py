"""An optional second opinion on the best hits, from a rerank model that litellm reaches."""

import asyncio

import structlog

from memlane_core.llm.errors import ModelError
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.providers import Endpoint
from memlane_core.llm.search_models import rerank
from memlane_recall.settings import RecallSettings
from memlane_schemas.recall import Hit, Signal

logger = structlog.get_logger()
RERANKED = 20
_CHARACTERS = 2000
# The model sees no neighbours, speakers' roles or dates, so it can at most double a score.
_MOST_GAIN = 1.0


def _raised(hit: Hit, gain: float) -> Hit:
    score = round(hit.score * (1 + gain), 6)
    signals = hit.signals and (
        *(part.model_copy(update={"share": part.share / (1 + gain)}) for part in hit.signals),
        Signal(name="reranker", value=round(score - hit.score, 6), share=gain / (1 + gain)),
    )
    return hit.model_copy(update={"score": score, "signals": signals})


def blend(hits: list[Hit], opinions: dict[int, float]) -> list[Hit]:
    """Raise each score by the hit's rank with the model, whose own scale is unknown."""
    low, high = min(opinions.values(), default=0), max(opinions.values(), default=0)
    raised = [
        _raised(hit, _MOST_GAIN * (opinions.get(number, low) - low) / (high - low or 1))
        for number, hit in enumerate(hits)
    ]
    return sorted(raised, key=lambda hit: -hit.score)


class Reranker:
    def __init__(self, settings: RecallSettings) -> None:
        import_litellm()
        self._endpoint = Endpoint(
            settings.reranker or "", settings.reranker_api_base, settings.reranker_api_key
        )
        self._settings = settings

    async def rerank(self, query: str, hits: list[Hit]) -> list[Hit] | None:
        """Reorder the hits, or return None if the model failed or was too slow."""
        if len(hits) < 2:
            return hits
        documents = [
            f"{hit.speaker or hit.role or hit.kind}: {(hit.excerpt or hit.text)[:_CHARACTERS]}"
            for hit in hits[:RERANKED]
        ]
        try:
            async with asyncio.timeout(self._settings.rerank_seconds):
                opinions = await rerank(self._endpoint, query[:_CHARACTERS], documents)
        except (ModelError, TimeoutError) as error:
            logger.warning("answering without the reranker", reason=str(error) or "It was slow.")
            return None
        return blend(hits, opinions)

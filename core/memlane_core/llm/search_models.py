"""Calling remote embedders and rerankers. Calls fail with a `ModelError`."""

from memlane_core.llm.errors import ModelError, explain
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.providers import Endpoint


def embed(endpoint: Endpoint, texts: list[str], timeout: float) -> list[list[float]]:
    options = endpoint.options()
    if endpoint.name.startswith("ollama_chat/"):
        options["model"] = endpoint.name.replace("ollama_chat/", "ollama/", 1)
    try:
        reply = import_litellm().embedding(
            # Providers refuse a blank text.
            input=[text if text.strip() else "." for text in texts],
            timeout=timeout,
            max_retries=0,
            **options,
        )
    except Exception as error:  # noqa: BLE001  (each provider's library has its own kinds)
        raise explain(error, endpoint.name, texts, endpoint.api_key) from None
    if len(reply.data) != len(texts):
        raise ModelError(f"The model {endpoint.name} did not answer for every text.")
    return [item["embedding"] for item in sorted(reply.data, key=lambda item: item["index"])]


async def rerank(endpoint: Endpoint, query: str, documents: list[str]) -> dict[int, float]:
    """Return the documents' scores by their places in the list."""
    options = endpoint.options()
    try:
        reply = await import_litellm().arerank(
            query=query, documents=documents, return_documents=False, **options
        )
        return {each["index"]: float(each["relevance_score"]) for each in reply.results}
    except Exception as error:  # noqa: BLE001  (each provider's library has its own kinds)
        raise explain(error, endpoint.name, [query, *documents], endpoint.api_key) from None

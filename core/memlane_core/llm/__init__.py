"""Every call to a language model, a remote embedder or a reranker, all through litellm.

`chat.LanguageModel` and `search_models` make Memlane's own calls, and `forwarding` passes on those
of other programs. `providers` fits a request to its provider's rules, and `errors` says what a
failure means.
"""

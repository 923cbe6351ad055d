"""Every call to a language model, a remote embedder or a reranker, all through litellm.

`chat.LanguageModel` and `search_models` make the calls, `providers` fits a request to its
provider's rules, and `errors` says what a failure means.
"""

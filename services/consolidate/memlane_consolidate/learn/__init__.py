"""The steps of a sleep that ask a language model, and the checks on what it says."""

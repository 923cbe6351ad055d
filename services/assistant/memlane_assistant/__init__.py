"""The assistant worker: a companion that lives on Memlane."""

"""Finding what people tell about their lives, with a small network on top of the embedder."""

"""The chat proxy: the OpenAI API, with memory added on the way in and kept on the way out."""

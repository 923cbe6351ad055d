"""Reading text: keywords, dates, sentences and token counts."""

"""Folded commits kept on disk, so that a large space loads without replaying them."""

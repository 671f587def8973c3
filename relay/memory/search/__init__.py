"""Finds entries of memory, by their words and by their meaning."""

from .search import Search

__all__ = ["Search"]

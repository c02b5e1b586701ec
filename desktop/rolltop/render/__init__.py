"""Markdown, code and diffs as HTML, without Qt."""

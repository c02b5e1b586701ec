"""Reads what people have written for Claude Code: its settings files, permission rules, hooks and tool names."""

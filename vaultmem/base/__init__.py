"""Helpers that know nothing of vaults: files, locks, processes, timeouts, SQLite and token counts."""

"""What can be rebuilt from the vault: the catalog, the history cache, full text and vectors."""

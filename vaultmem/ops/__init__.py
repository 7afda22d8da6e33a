"""The operations on pages and on the vault, one module each."""

"""The user's, the vault's and the project's settings, and who is calling."""

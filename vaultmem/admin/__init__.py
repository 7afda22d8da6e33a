"""The operations on a vault as a whole: setting up, status, indexing, sync, review and upgrades."""

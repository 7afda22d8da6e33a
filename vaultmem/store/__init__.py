"""One open vault: reading, committing, and finding pages by name."""

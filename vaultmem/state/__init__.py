"""What only this machine knows, and cannot rebuild from the vault."""

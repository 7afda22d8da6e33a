"""Results as short plain text, the same for an agent and for a person."""

"""What an agent is given: recall, the briefing, and the memory that comes unasked."""

"""Other tools' notes and transcripts. `Format` is the interface, and `loader` does the rest."""

"""What the web UI shows, as plain data: rendered pages, what waits for a person, history and figures."""

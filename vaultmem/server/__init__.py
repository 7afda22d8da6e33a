"""All work that runs beside a call or after it: threads and detached jobs."""

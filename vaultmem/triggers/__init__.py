"""Match a prompt against the trigger phrases of routines."""

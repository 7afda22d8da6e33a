"""Review mode: propose changes on a branch, and apply the outcome."""

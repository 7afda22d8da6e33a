"""What the operations return. The fields are also the keys of `--json`."""

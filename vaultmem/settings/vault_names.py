"""The names that no added vault may have."""

DEFAULT = "default"
DOCS = "repo"  # the project's own docs
ALL = "all"

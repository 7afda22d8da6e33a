"""The retrieval pipeline, its policies and its sources."""

"""`import --sessions`: propose lessons and standing instructions from past sessions. It commits nothing."""

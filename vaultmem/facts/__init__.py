"""Facts and episodes: storing, correcting, forgetting and checking them, and the inbox."""

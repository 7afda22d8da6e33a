"""Parse a page's text, and edit it without changing anything but what was asked. No I/O."""

"""What a memory may hold verbatim: the line of an error, or the name of a file or a symbol."""

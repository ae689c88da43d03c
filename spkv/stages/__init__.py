"""One module per command, each with an `Options` dataclass and `run()`."""

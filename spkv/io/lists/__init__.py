"""Text lists: one table reader, and the kinds of list that it serves."""

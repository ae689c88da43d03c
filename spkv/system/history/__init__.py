"""From archives, and the records of how they were made, to parts and systems."""

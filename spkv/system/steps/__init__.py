"""The parts between a front end and a scorer, each of which turns one kind of item into the next."""

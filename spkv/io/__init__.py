"""Everything that touches a file. The modules at this level each hold the arrays of one kind of archive."""

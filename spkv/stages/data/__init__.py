"""What stages share about data directories and the lists beside them."""

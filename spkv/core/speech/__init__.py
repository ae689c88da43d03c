"""Finding speech with a small convolutional network."""

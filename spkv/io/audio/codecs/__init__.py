"""Audio files to samples. Each decoder reads all that a file holds, and refuses one that is cut short."""

"""Audio files to samples. Each decoder refuses a file that holds less than it claims."""

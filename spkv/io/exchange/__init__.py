"""Arrays in the files of other toolkits."""

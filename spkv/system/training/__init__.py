"""Training, as functions of a source and a runner, so that it works on archives and in memory alike."""

"""What stages share: options, the build key, parts, checkpoints, and access to their inputs."""

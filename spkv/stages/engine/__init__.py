"""How a stage runs: its options, the build key, parts, checkpoints and lineage."""

"""Finding, vetting and loading checkpoints. Nothing here runs a model."""

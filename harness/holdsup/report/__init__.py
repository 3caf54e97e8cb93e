"""Results as stored files and as text. Nothing here needs a model."""

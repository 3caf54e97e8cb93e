"""Sound symbolism: an axis from spiky-looking to round-looking words."""

"""Any method by its name, with no gallery: one pair, many pairs, and pictures of how they were matched."""

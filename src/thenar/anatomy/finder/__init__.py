"""Find hands with a small network that was trained on generated images only."""

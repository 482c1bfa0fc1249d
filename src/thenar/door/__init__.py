"""A door at a camera: from frames to visits, and from decisions to locks."""

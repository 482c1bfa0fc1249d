"""Where images come from: labelled folders, scanners and cameras."""

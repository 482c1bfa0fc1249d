"""Work on a whole gallery, done in short steps so that doors keep working."""

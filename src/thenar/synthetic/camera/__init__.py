"""Hands in free space, as a camera sees them: posed in three dimensions, lit, and held up in a room."""

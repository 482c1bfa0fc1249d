"""Who may enter. Every decision takes the one way that `pipeline` shows."""

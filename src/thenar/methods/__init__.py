"""Ways from samples to templates to scores."""

"""Settings, matrix cells and the delivery of wheels."""

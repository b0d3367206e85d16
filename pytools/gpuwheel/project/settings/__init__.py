"""The settings. Their options, variables, schema and reference page all follow from model.py."""

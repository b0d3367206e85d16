"""From built wheels to a user's `pip install`."""

"""The SDK tables and the locks: what can be built for, and why not."""

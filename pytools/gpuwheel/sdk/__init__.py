"""Lock, fetch and unpack SDKs."""

"""Resolve, download and unpack SDKs."""

"""Helpers for tests that run the real command and open what it makes."""

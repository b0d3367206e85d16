"""Run a project's own PEP 517 backend. The build sandbox is laid out here."""

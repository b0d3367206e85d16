"""Record a project's compiles, and replay them. This runs inside the build sandbox."""

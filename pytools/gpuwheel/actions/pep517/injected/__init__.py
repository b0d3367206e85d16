"""Code that runs in the build sandbox. The project's Python, which may be 3.7, imports some."""

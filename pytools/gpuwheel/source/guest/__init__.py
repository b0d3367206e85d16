"""What runs on the build machine. The project's Python imports some of it, and may be 3.7."""

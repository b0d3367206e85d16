"""What runs in the build sandbox. The project's Python imports some of it, and may be 3.7."""

"""What a project's build has in place of a network. It runs inside the build sandbox."""

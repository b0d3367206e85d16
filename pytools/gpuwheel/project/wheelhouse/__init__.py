"""Build many packages in one command: by name, from git, or from sdists and folders."""

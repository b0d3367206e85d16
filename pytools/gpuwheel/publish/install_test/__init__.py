"""`pytools test`: install wheels as a user would, and try them."""

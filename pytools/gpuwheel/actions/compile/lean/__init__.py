"""Compile with torch's headers less the declarations that a source cannot reach."""

"""`pytools init`: write the files that make a folder a gpuwheel project."""

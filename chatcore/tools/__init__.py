"""What the model can do besides answering: read, look into git, edit and run."""

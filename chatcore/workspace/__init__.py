"""The repo as the model may see it: files, git, secrets, look-ups and retrieval."""

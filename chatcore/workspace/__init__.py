"""The repo as the model may see it: files, git, secrets and look-ups."""

"""Chat with a code repository."""

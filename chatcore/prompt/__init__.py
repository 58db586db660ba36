"""From a conversation and a question to the messages of one request, inside a budget."""

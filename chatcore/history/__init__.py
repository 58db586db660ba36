"""The record: messages, the store, conversation files, importers and search."""

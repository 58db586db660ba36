"""Conversations in progress. Front ends start turns here and draw the events that follow."""

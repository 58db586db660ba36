"""The classifier's messages, all written and labelled by a model, and the script that fits it."""

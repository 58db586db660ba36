"""Model providers: one protocol, three wire formats and an embedded model."""

"""Words and meaning, as code search, recall and the search of conversations share them."""

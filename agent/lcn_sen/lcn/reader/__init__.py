"""The default LCN. It tags a mission's words as verbs and nouns, and links them into a reading."""

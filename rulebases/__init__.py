"""Ready rule-bases, to read and to start from."""

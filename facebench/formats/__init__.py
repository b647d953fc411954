"""One reader for each file format. It serves labels and predictions alike."""

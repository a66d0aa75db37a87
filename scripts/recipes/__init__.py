"""One recipe for each paper, which repeats its experiments."""

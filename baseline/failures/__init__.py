"""Running a case on a backend, and confirming, shrinking, grouping and writing up its failure."""

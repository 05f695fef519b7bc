"""`make bench`: how fast Runhold is, against a floor measured on the same machine."""

"""`--timings`: where the time of a build went, and why it compiled what it did."""

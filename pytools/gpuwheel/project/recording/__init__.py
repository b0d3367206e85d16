"""Record projects' own builds, round by round, so that Bazel can run their compiles."""

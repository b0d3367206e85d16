"""Run the rules' compiles. An edit to this package recompiles everything."""

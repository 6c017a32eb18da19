"""The subcommands. Each has `main(words)`, which gives the exit status, and its OWN_OPTIONS."""

"""Options, tool chains, the cache and the pipeline."""

"""Text to regions and typed loop nests."""

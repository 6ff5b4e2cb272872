"""What the rewriter does otherwise on Trino: its masks, its fence, and its listing of tables."""

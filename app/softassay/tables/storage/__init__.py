"""Tables as Parquet parts in scratch files."""

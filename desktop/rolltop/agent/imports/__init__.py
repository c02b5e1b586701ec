"""Sessions that were recorded elsewhere, one module a format."""

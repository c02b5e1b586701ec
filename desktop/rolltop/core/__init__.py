"""The data that the layers share, and the Protocols between them. No I/O."""

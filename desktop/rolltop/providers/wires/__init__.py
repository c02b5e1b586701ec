"""One module for each format in which servers take requests and stream replies."""

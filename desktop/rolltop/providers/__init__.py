"""Models, hosted and local, behind one streaming interface."""

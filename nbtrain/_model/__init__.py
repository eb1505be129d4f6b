"""`Model`, its file format and its summary."""

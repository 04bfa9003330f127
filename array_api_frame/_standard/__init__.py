"""One module for each section of the standard: check, promote, and describe the work."""

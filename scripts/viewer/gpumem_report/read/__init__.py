"""Files in: reports, suppressions and debug information."""

"""What a report means. Everything here returns data and prints nothing."""

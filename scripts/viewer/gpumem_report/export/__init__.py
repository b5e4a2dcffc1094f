"""Files out: the HTML page and formats for other tools."""

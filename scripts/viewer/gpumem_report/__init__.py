"""The viewer for gpumem reports: read, analyse, then render or export."""

"""Tables of results, as text, HTML, CSV, JSON and plots. They know a result by its field names only."""

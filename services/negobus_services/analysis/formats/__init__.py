"""The formats in which results are written to files: web pages, spreadsheets and settings."""

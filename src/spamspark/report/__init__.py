"""HTML reports: each one file, with no script, that loads nothing from anywhere."""

"""From files to the messages table, and the quarantine."""

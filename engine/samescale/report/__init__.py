"""results -> one document tree -> PDF, Word, Excel and the window."""

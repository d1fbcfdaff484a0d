"""``tubeseg listen``: takes films from a PACS, and sends the answers back."""

"""A replay's findings for people: `wording` says them, `terminal` and `page` show them."""

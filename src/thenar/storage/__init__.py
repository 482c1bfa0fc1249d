"""A gallery's database and key: tables, transactions and sealed rows."""

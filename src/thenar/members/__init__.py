"""Who is enrolled: subjects, their references, and the index that searches them."""

"""What earlier releases offered and stored, and the tests that it all still works."""

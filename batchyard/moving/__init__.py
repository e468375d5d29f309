"""Moving in from other operators, and out again."""

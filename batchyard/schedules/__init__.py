"""The commands that work with schedules, whichever kind has them."""

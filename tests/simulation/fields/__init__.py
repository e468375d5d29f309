"""Shows that every field has an effect, by running the controllers with and without a change."""

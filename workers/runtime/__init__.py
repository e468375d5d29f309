"""What runs a controller: its contract, the turn runner, background calls and Flower."""

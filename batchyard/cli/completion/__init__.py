"""Shell completion. Typer finds the candidates, and a script for each shell offers them."""

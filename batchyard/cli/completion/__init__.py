"""Shell completion. Typer finds the candidates, and the shell's script offers them."""

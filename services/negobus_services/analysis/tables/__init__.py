"""The tables of `negobus results`: what each holds, and its text for the terminal, CSV and LaTeX."""

"""The reproduction of both papers: experiments, figures, claims and the report."""

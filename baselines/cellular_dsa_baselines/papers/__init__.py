"""The reproduction of the papers: their figures point by point, their claims, and the report.

Each paper is one module, with its settings, its measurements and its claims, beside a CSV file of
its plotted points. `reproduction.PAPERS` lists them.
"""

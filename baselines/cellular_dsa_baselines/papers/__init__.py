"""The reproduction of the papers: their figures point by point, their claims, and the report.

Each paper is one module, with its settings, its measurements and its claims. Where we have all its
plotted points, they are in a CSV file beside it. `reproduction.PAPERS` lists them.
"""

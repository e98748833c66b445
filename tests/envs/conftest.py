import matplotlib

matplotlib.use("agg")  # as on a machine without a display, so that no test opens a window

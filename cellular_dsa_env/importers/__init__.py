"""Reading what users bring: sites, users, losses, traces and load series."""

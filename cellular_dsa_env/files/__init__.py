"""Reading what users bring: sites, users, losses and traces."""

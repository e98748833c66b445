"""The leaderboard: one fixed protocol, a stored row for each agent, and the page."""

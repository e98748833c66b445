"""Thin views of the one engine, for PettingZoo, Gymnasium and Stable-Baselines3."""

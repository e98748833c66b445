"""The compiled event loop. It knows arrays and structs, and nothing of RL libraries."""

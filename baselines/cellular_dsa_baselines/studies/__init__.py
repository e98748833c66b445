"""Many runs as one study: planned, shared among workers, stored and summarised."""

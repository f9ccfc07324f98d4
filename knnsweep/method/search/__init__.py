"""Ways of finding neighbours. Each merges one training block into running lists."""

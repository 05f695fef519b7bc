"""How a caller proves who it is: tokens and leases, and each token's rate limit."""

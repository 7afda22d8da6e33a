"""Install vaultmem in an agent client, check the install, and remove it."""

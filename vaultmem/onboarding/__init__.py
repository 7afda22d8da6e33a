"""`setup`: find what this machine and this project have, show a plan, and carry it out."""

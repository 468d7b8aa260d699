"""A small survey that Skysift renders itself, with known truth."""

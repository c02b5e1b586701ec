"""The review: all changed files in one scroll, beside a list of them."""

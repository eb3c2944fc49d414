"""Exchanging cases with the Web Platform Tests (WPT), in both directions."""

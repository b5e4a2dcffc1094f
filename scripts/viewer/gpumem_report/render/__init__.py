"""Listings for the terminal."""

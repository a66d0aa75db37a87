"""Learns any vehicle's healthy behaviour, and reports what departs from it."""

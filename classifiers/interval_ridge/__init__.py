"""Classifies labelled dives of any vehicle by kernel ridge regression on interval features."""

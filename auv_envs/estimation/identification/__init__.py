"""Fitting a vehicle file to healthy logs."""

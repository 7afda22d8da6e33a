"""Loops, routines and the skills that are made from them."""

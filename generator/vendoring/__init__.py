"""Decides what becomes of each file of an SDK, and does it. `stage.py` shows the whole job."""

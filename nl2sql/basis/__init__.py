"""What a figure rests on, and what it leaves out. Start at `counting.py`."""

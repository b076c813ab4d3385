"""`waypost run`: a fresh agent process for each unit, judged by evidence and not by what it says."""

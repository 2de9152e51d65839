"""Reading a turn: its markers and its ending, and the guards that keep a broken one out. Every flow may use them."""

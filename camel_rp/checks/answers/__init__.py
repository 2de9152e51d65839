"""`--answer-column`: finding the answer that a reply states, and comparing it with the expected one."""

"""`--answer-column`: finding a final answer, and comparing it with the expected one."""

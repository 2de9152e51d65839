"""Running a job: the queue of work, admission, progress, checks, forks and Ray."""

"""Running a job: its options, the queue of work, admission, progress, rewind and Ray."""

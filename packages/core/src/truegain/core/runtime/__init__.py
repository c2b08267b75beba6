"""The process that a tool runs in: its messages, threads, jobs and encoders."""

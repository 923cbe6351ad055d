"""What Memlane's workers and its command line share."""

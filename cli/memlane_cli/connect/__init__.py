"""Setting up other programs to use Memlane."""

"""One router for each subject. All the methods of one path must be in the same router."""

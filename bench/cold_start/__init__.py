"""A cold start through CRIU, and the store on a disk."""

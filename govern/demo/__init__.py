"""The sample shop that `govern demo` builds, and the tour of it."""

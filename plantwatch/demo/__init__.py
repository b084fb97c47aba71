"""The demo: a simulated plant, an embedded broker and the real service, in one process."""

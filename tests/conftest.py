from hypothesis import settings

# The suite runs two tests at a time; nothing in it is timed.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

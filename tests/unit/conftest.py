from hypothesis import HealthCheck, settings

# The same examples every time, and no verdict on how fast the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

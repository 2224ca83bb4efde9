"""Arrays, input, linear algebra and reports: what every layer uses."""

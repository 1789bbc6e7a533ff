"""From a forecast to decisions: joint paths, their sums, orders, what-ifs and the response to price."""
